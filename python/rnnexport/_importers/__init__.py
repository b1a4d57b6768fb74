"""Front ends. Each offers `import_source(source, request, findings)`.

Those for sources that have methods offer `import_methods(source, requests, findings)` instead.
"""
