// A bridge on interfaces that are unusual, or that change under it.
