-- Reads some names of a namespace at one instant: entries and boards. It writes nothing. survey.rs reads the lines.
--
-- KEYS[1] is the ledger. The other keys share its hash tag, and so its Cluster slot.
local call = redis.call
local ledger, records = KEYS[1], tonumber(ARGV[1])
local prefix = string.sub(ledger, 1, -#'ledger' - 1)
local time = call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local info = redis.pcall('INFO', 'replication')
local replid = type(info) == 'string' and string.match(info, 'master_replid:(%x+)')
if replid and not string.find(info, 'role:master', 1, true) then
  return redis.error_reply('READONLY this server is a replica')
end
-- The next call will replace a ledger from another incarnation of the server by one of age zero.
local stored = call('HMGET', ledger, 'replid', 'age')
local lines = { (not replid or stored[1] == '' or stored[1] == replid) and stored[2] or '0' }

local function add(kind, text)
  if text then lines[#lines + 1] = kind .. ' ' .. text end
end

for i = 2, #ARGV do
  local field = ':' .. ARGV[i]
  add('name', '')
  local entry = call('HGET', ledger, field)
  if entry then
    -- A holder with a lock key of its own choosing keeps a pulse in place of the usual key.
    local left = call('PTTL', prefix .. 'lock' .. field)
    if left <= 0 then left = call('PTTL', prefix .. 'pulse' .. field) end
    if left > 0 then add('entry', left .. ' ' .. entry) end
  end
  for _, member in ipairs(call('ZRANGEBYSCORE', prefix .. 'alive' .. field, now + 1, '+inf')) do
    add('card', call('HGET', prefix .. 'cards' .. field, member))
  end
  local orders = call('HGETALL', prefix .. 'orders' .. field)
  for j = 1, #orders, 2 do add(orders[j], orders[j + 1]) end
  for _, record in ipairs(call('ZRANGE', prefix .. 'history' .. field, 0, records - 1, 'REV')) do add('record', record) end
end
return table.concat(lines, '\n')
