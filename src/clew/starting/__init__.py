"""Getting started: a first plan, a look at the machine, and the demo."""
