"""Documents as text and pages. Renderers format and never calculate; text from a run stays text."""
