"""Tables about the samples that no fit sees: joining them, typing columns, reading follow-up."""
