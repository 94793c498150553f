"""Small programs of the lab's own, which run inside its hosts."""
