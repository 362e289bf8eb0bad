"""The build: chapters to executed notebooks, notebooks to a website."""
