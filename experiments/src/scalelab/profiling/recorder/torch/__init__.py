"""torch's backward passes, the bytes of its operators, and its autograd graphs."""
