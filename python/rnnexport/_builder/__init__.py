"""The typed IR builder that every importer shares.

Inside ``with context.Builder():`` the functions of these modules append to one program. They
infer shapes, fold what is known at compile time, and check every precondition of the ops that
they emit. Only `syntax` knows how MLIR is written.
"""
