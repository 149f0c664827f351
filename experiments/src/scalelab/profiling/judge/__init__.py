"""What grows, with its line, its cause and its fix. Pure functions of a recording."""
