"""The HTTP app, the widget and the console."""
