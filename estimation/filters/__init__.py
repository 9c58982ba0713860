"""The filters, one family in each file. `catalogue` lists the `METHODS` of each."""
