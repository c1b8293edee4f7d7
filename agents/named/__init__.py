"""Named decisions: questions that an operator defines once on an agent, and that their own software then asks."""
