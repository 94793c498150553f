"""One module a family of protocols: its servers, its clients, and how they pair."""
