"""What `claude -p` prints, and the same messages as the Agent SDK and the GitHub Action save them."""
