"""The owners of a call's state, and the services that every other part uses."""
