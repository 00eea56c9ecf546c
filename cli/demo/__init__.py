"""`mastery demo`: the whole product on one machine, as a series of acts on one stage."""
