"""Publishing a result whole or not at all: claim its place, write it out of sight, then give it its name."""
