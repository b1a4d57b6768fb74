"""`state=`: which outputs are fed back to which inputs. The compiler's pass does the rest."""
