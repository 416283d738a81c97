"""Usage: with_debuginfod.py FOLDER COMMAND...

Serves the folder on loopback, as DEBUGINFOD_URLS, while the command runs. Requests go to stderr.
"""
import functools
import http.server
import os
import subprocess
import sys
import threading

handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=sys.argv[1])
server = http.server.HTTPServer(("127.0.0.1", 0), handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
os.environ.update(DEBUGINFOD_URLS=f"http://127.0.0.1:{server.server_port}", no_proxy="127.0.0.1")
sys.exit(subprocess.call(sys.argv[2:]))
