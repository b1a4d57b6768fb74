"""Front ends. Each offers `import_source(source, request, findings)`."""
