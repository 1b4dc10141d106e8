"""The steps that cross concerns.

`posting` holds the money, and `publishing` gets the listing made. From then on `sweeping` visits the task,
and `following` reads the marketplace, has each submission taken in (`intake`) and decided (`deciding`), and
writes the result (`concluding`). `receiving` and `reviewing` only store news and wake the task.
"""
