"""The driver that runs a cell inside the sealed interpreter."""
