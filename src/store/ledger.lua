-- One call to a namespace's ledger: rules 1 to 5 and 7, for a batch of requests. ledger.rs writes and reads the text.
--
-- KEYS[1] is the ledger. KEYS[1 + i] is the lock key of request i, or is left out while the Cluster slot migrates.
-- The ledger's own fields are plain words. The entry of NAME is the field ":NAME", with the value "COUNT BODY".
-- A body starts with the attempt's 16 digits, and a lock key's value ends with them and ")".
local call, pcall, sub, find = redis.call, redis.pcall, string.sub, string.find
local ledger = KEYS[1]
local nonce, term, known_epoch, known_age, seen, max_lease, channels, tag = unpack(ARGV, 1, 8)
local HEAD, WIDTH, FORMAT = 8, 6, '1'
local count = (#ARGV - HEAD) / WIDTH

local info = pcall('INFO', 'replication')
local blind = type(info) ~= 'string'
if not blind and not find(info, 'role:master', 1, true) then
  return redis.error_reply('READONLY this server is a replica')
end
local replid = blind and '' or string.match(info, 'master_replid:(%x+)')

-- The first write finds out whether the server takes any. At maxmemory a script may go on writing once it has begun,
-- and a deletion may always begin: a full cache must not stop every singleton over a few bytes.
local probe = pcall('HSETNX', ledger, 'format', FORMAT)
local full = type(probe) == 'table'
if full then
  if not find(probe.err, 'OOM', 1, true) then return probe end
  call('HDEL', ledger, '')
end

local fields = { 'format', 'replid', 'term', 'epoch', 'age', 'floor', 'writes' }
local OWN = #fields
for i = 1, count do fields[OWN + i] = ARGV[HEAD + (i - 1) * WIDTH + 2] end
local stored = call('HMGET', ledger, unpack(fields))
if stored[1] and stored[1] ~= FORMAT then
  return redis.error_reply('FORMAT the ledger has format ' .. stored[1] .. '; upgrade tenure')
end
local epoch, age, floor, writes = stored[4], tonumber(stored[5]), stored[6] or '0', tonumber(stored[7])

-- Rule 1. A caller that cannot read the replication id, or has no term, leaves that comparison to those who can.
local entries, changed = {}, false
if not epoch or (replid ~= '' and replid ~= stored[2]) or (term ~= '' and term ~= stored[3]) then
  local time = call('TIME')
  epoch, age, writes, changed = nonce .. string.format('%010x%06x', time[1], time[2]), 0, 0, true
  call('DEL', ledger)
  call('HSET', ledger, 'format', FORMAT, 'replid', replid, 'term', term, 'epoch', epoch)
else
  for i = OWN + 1, OWN + count do entries[fields[i]] = stored[i] end
end

-- Rule 2. Once the quarantine is over, a greater age is not worth a write of its own.
local current = known_epoch == epoch
max_lease, known_age = tonumber(max_lease), tonumber(known_age)
if current and known_age > age then
  changed = changed or age < max_lease
  age = known_age
end

-- Rule 7. The floor stays text, since Lua prints a number with 14 digits.
if tonumber(seen) > tonumber(floor) then floor, changed = seen, true end

local locks = {}
if #KEYS > 1 then
  for i, value in ipairs(call('MGET', unpack(KEYS, 2))) do locks[KEYS[1 + i]] = value end
end

local function lock_state(lock, field)
  if not lock then return 'a' end
  local mark = tag .. sub(field, 2) .. ' '
  return sub(lock, -17 - #mark, -18) == mark and 't' or 'f'
end

local answers, touched, news = { false }, {}, {}
for i = 1, count do
  local at = HEAD + (i - 1) * WIDTH
  local op, field, expect, body, lease, value = unpack(ARGV, at + 1, at + WIDTH)
  local key, entry = KEYS[1 + i], entries[field]
  local lock = key and locks[key]
  local state = lease ~= '' and lock == value and 't' or lock_state(lock, field)
  local expected, own = false, false
  if entry then
    local space = find(entry, ' ', 1, true)
    expected = current and sub(entry, 1, space - 1) == expect
    own = sub(entry, space + 1, space + 16) == sub(body, 1, 16)
  end

  local write = state ~= 'f' and (
    op == 'claim' and age >= max_lease and (not entry or expected) -- rules 2 and 3
    or op == 'confirm' and expected -- rule 4
    or op == 'renew' and (own or not entry or expected)) -- rule 5
  if write and lock then
    call('SET', key, value, 'PX', lease)
  elseif write and key and not call('SET', key, value, 'PX', lease, 'NX') then
    write, state = false, 'f' -- MGET does not show a key of another type.
  end
  if op == 'release' and state == 't' and sub(lock, -17, -2) == body then
    call('DEL', key)
    locks[key], state = false, 'a'
  end

  if write then
    writes = writes + 1
    local stamp = tostring(writes)
    entries[field], touched[field], answers[1 + i] = stamp .. ' ' .. body, true, '+t' .. stamp
    if key then locks[key] = value end
    -- A reader does not know a lock key of the user's choosing, so a pulse tells it that the holder lives.
    if key and sub(key, 1, 8) ~= 'tenure:{' then pcall('SET', sub(ledger, 1, -7) .. 'pulse' .. field, '', 'PX', lease) end
    if op ~= 'claim' then news[field] = entries[field] end
  elseif op == 'release' and own or op == 'sweep' and expected then
    writes = writes + 1
    local stamp = tostring(writes)
    entries[field], touched[field], answers[1 + i] = false, true, 'x' .. state .. stamp
    -- A sweep may only have removed a live leader's stale entry from a minority.
    if op == 'release' then news[field] = stamp .. ' ' .. body end
  else
    answers[1 + i] = '-' .. state .. (entry or writes)
  end
end

if changed or next(touched) then
  local set, deleted = { 'age', age, 'floor', floor, 'writes', writes }, {}
  for field in pairs(touched) do
    if entries[field] then
      local size = #set
      set[size + 1], set[size + 2] = field, entries[field]
    else
      deleted[#deleted + 1] = field
    end
  end
  call('HSET', ledger, unpack(set))
  if deleted[1] then call('HDEL', ledger, unpack(deleted)) end
end
for field, text in pairs(news) do pcall('PUBLISH', channels .. 'news' .. field, epoch .. ' ' .. text) end

answers[1] = table.concat({ epoch, age, floor, blind and 1 or 0, full and 1 or 0 }, ' ')
return table.concat(answers, '\n')
