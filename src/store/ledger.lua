-- One call to a namespace's ledger: rules 1 to 5 and 7, for a batch of requests. ledger.rs writes and reads the text.
--
-- KEYS[1] is the ledger. KEYS[1 + i] is the lock key of request i, or is left out while the Cluster slot migrates.
-- After the head, ARGV has each request's field, and then each request's own arguments. `ops` has a letter for each.
-- The ledger's own fields are plain words. The entry of NAME is the field ":NAME", with the value "COUNT BODY".
-- A body starts with the attempt's 16 digits, and a lock key's value ends with them and ")".
local ARGV, KEYS = ARGV, KEYS
local call, pcall, byte, sub, find, format = redis.call, redis.pcall, string.byte, string.sub, string.find, string.format
local ledger = KEYS[1]
local nonce, term, known_epoch, known_age, seen, max_lease, channels, tag, ops = unpack(ARGV, 1, 9)
local HEAD, FORMAT, count = 9, '1', #ops
-- A quiet claim swaps on nothing and sets no lock key. A quiet confirm is not published.
local READ, CLAIM, QUIET_CLAIM, CONFIRM, QUIET_CONFIRM, RENEW, RELEASE, SWEEP = byte('rckfqnxs', 1, 8)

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

local OWN = 7
local stored = call('HMGET', ledger, 'format', 'replid', 'term', 'epoch', 'age', 'floor', 'writes',
  unpack(ARGV, HEAD + 1, HEAD + count))
if stored[1] and stored[1] ~= FORMAT then
  return redis.error_reply('FORMAT the ledger has format ' .. stored[1] .. '; upgrade tenure')
end
local epoch, age, floor, writes = stored[4], tonumber(stored[5]), stored[6] or '0', tonumber(stored[7])

-- Rule 1. A caller that cannot read the replication id, or has no term, leaves that comparison to those who can.
local changed = false
if not epoch or (replid ~= '' and replid ~= stored[2]) or (term ~= '' and term ~= stored[3]) then
  local time = call('TIME')
  epoch, age, writes, stored, changed = nonce .. format('%010x%06x', time[1], time[2]), 0, 0, {}, true
  call('DEL', ledger)
  call('HSET', ledger, 'format', FORMAT, 'replid', replid, 'term', term, 'epoch', epoch)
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

local stored_locks = KEYS[2] and call('MGET', unpack(KEYS, 2)) or {}

-- Whether a lock key is absent, tenure's for this name, or foreign.
local function lock_state(lock, field)
  if not lock then return 'a' end
  local mark = tag .. sub(field, 2) .. ' '
  return sub(lock, -17 - #mark, -18) == mark and 't' or 'f'
end

local function is_own(entry, attempt)
  return entry and find(entry, attempt, 1, true) == find(entry, ' ', 1, true) + 1
end

-- What this batch has changed so far; false is a deletion. Lock keys are set at once, and all else is stored at the end.
local entries, locks, news = {}, {}, {}
local answers = { format('%s %d %s %d %d %d', epoch, age, floor, writes, blind and 1 or 0, full and 1 or 0) }
local at, open, letters = HEAD + count, age >= max_lease, { byte(ops, 1, count) }
for i = 1, count do
  local op, field, key = letters[i], ARGV[HEAD + i], KEYS[1 + i]
  local entry, lock = entries[field], locks[key]
  if entry == nil then entry = stored[OWN + i] end
  if lock == nil then lock = stored_locks[i] end
  local answer, state

  if op == QUIET_CLAIM then
    at = at + 1
    state = lock_state(lock, field)
    if open and not entry and state ~= 'f' then -- rule 2
      writes, answer = writes + 1, '+' .. state
      entries[field] = format('%d %s', writes, ARGV[at])
    end
  elseif op == RELEASE then
    at = at + 1
    local attempt = ARGV[at]
    if lock and find(lock, attempt, -17, true) then locks[key], lock = false, false end
    if is_own(entry, attempt) then
      writes, entries[field], answer = writes + 1, false, 'x' .. lock_state(lock, field)
      news[field] = format('%s %d %s', epoch, writes, attempt)
    end
  elseif op ~= READ then
    at = at + 1
    local expected = entry and current and find(entry, ARGV[at], 1, true) == 1
    if op == SWEEP then
      -- It publishes nothing: it may only have removed a live leader's stale entry from a minority.
      if expected then writes, entries[field], answer = writes + 1, false, 'x' .. lock_state(lock, field) end
    else
      local body, lease, value = ARGV[at + 1], ARGV[at + 2], ARGV[at + 3]
      at = at + 3
      local write = (lock == value or lock_state(lock, field) ~= 'f') and (
        op == CLAIM and open and (not entry or expected) -- rules 2 and 3
        or (op == CONFIRM or op == QUIET_CONFIRM) and expected -- rule 4
        or op == RENEW and (not entry or expected or is_own(entry, sub(body, 1, 16)))) -- rule 5
      if write and key then
        if lock or locks[key] == false then
          call('SET', key, value, 'PX', lease)
        elseif not call('SET', key, value, 'PX', lease, 'NX') then
          write, state = false, 'f' -- MGET does not show a key of another type.
        end
      end
      if write then
        writes, answer = writes + 1, '+t'
        entry = format('%d %s', writes, body)
        entries[field] = entry
        if op == CONFIRM or op == RENEW then news[field] = epoch .. ' ' .. entry end
        if key then locks[key] = value end
        -- A reader does not know a lock key of the user's choosing, so a pulse tells it that the holder lives.
        if key and find(key, 'tenure:{', 1, true) ~= 1 then
          pcall('SET', sub(ledger, 1, -7) .. 'pulse' .. field, '', 'PX', lease)
        end
      end
    end
  end
  answers[1 + i] = answer or '-' .. (state or lock_state(lock, field)) .. (entry or '')
end

if changed or next(entries) then
  local set, size = { 'age', format('%d', age), 'floor', floor, 'writes', format('%d', writes) }, 6
  local deleted, gone = {}, 0
  for field, entry in next, entries do
    if entry then
      set[size + 1], set[size + 2], size = field, entry, size + 2
    else
      deleted[gone + 1], gone = field, gone + 1
    end
  end
  call('HSET', ledger, unpack(set))
  if gone > 0 then call('HDEL', ledger, unpack(deleted)) end
end
local released, gone = {}, 0
for key, value in next, locks do
  if not value then released[gone + 1], gone = key, gone + 1 end
end
if gone > 0 then call('DEL', unpack(released)) end
channels = channels .. 'news'
for field, text in next, news do pcall('PUBLISH', channels .. field, text) end

return table.concat(answers, '\n')
