"""The sums through which the linear methods see the rows, and what follows from them."""
