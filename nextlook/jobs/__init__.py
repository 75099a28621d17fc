"""What a service does in the background. Each module has an `async def run(service)`.

A job that returns has nothing to do under these settings. One that raises is logged and started again. A module with
`IN_WORKERS = True` also runs in `nextlook worker`.
"""
