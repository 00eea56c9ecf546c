"""The compiled update rules, and the arrays that they work on."""
