-- An sshd of the tests' own on loopback. Every host name leads to it, and finds the binary under
-- test. The host `failing` loses its connection after the first bytes of a job's output.
local support = require("support")

local ssh_server = {}

local SSHD = "/usr/sbin/sshd"

local SERVER_CONFIG = [[
ListenAddress 127.0.0.1:$PORT
HostKey $FOLDER/key
AuthorizedKeysFile $FOLDER/key.pub
PidFile $FOLDER/pid
StrictModes no
UsePAM no
AcceptEnv FAILS
ForceCommand sh $FOLDER/session
]]

local CLIENT_CONFIG = [[
Host failing
  SetEnv FAILS=1
Host *
  HostName 127.0.0.1
  Port $PORT
  IdentityFile $FOLDER/key
  UserKnownHostsFile $FOLDER/known
  StrictHostKeyChecking accept-new
  KexAlgorithms curve25519-sha256
  BatchMode yes
  LogLevel ERROR
]]

local SESSION = [[
export PATH="$BINARIES:/usr/bin:/bin"
[ -n "${FAILS-}" ] || exec sh -c "${SSH_ORIGINAL_COMMAND}"
sh -c "${SSH_ORIGINAL_COMMAND}" >$FOLDER/output
head -c 100 $FOLDER/output
gzip -t $FOLDER/output 2>/dev/null && touch $FOLDER/failed && kill -9 ${PPID}
exit 0
]]

local FREE_PORT = [[
import socket
probe = socket.socket()
probe.bind(("127.0.0.1", 0))
print(probe.getsockname()[1], end="")
]]

--- Returns the server, which stops when it is closed.
function ssh_server.start()
  support.need(SSHD)
  local folder = support.temp_folder()
  local values = { FOLDER = folder, BINARIES = support.binary:match("(.*)/") }
  values.PORT = support.run({ "python3", "-c", FREE_PORT }).stdout
  for name, text in pairs({ server = SERVER_CONFIG, client = CLIENT_CONFIG, session = SESSION }) do
    support.write(folder .. "/" .. name, (text:gsub("%$(%u+)", values)))
  end
  support.run({ "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder .. "/key" })
  support.run({ "mkdir", "-p", "/run/sshd" }) -- only root needs it, and only root can make it
  local start = ("%s -f server -E log && until [ -s pid ]; do sleep 0.01; done"):format(SSHD)
  local started = support.run({ "sh", "-c", start }, { cwd = folder })
  support.equal(started.status, 0, started.stderr)
  local server = { client_config = folder .. "/client" }
  function server.has_failed()
    return profsh.is_file(folder .. "/failed")
  end
  return setmetatable(server, {
    __close = function()
      support.run({ "kill", support.read(folder .. "/pid"):match("%d+") })
    end,
  })
end

return ssh_server
