"""Dense linear algebra on LAPACK, and the contractions that are built from products."""
