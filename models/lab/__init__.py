"""The traffic lab: real clients against real servers, in network namespaces of its own."""
