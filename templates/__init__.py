"""Jinja templates, and the style and script of the pages. Shipped as `supervise.templates`."""
