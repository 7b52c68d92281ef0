-- A batch of visits to elections' notice boards. Nothing here decides safety, so the server's clock may be used.
--
-- KEYS[1] is the index of elections, and ARGV starts with a head. Then each visit has its own keys and arguments.
local call, try = redis.call, redis.pcall
local index, channels, FRONT = KEYS[1], ARGV[1], tonumber(ARGV[2])
local HEAD, OWN_KEYS, OWN_ARGUMENTS = 2, 5, 10
local KINDS = { 'manual', 'resource', 'handover' }
local HISTORY_LENGTH, HOUR = 100, 3600000
local WEEK = 7 * 24 * HOUR
local time = call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

-- Lua would turn a number into an argument by way of floating point, which is slow.
local function whole(number) return string.format('%d', number) end
local NOW, A_WEEK = whole(now), whole(WEEK)

-- A script that has begun with a deletion may go on writing at maxmemory.
call('ZREMRANGEBYSCORE', index, '-inf', whole(now - HOUR))

-- Announces or withdraws a member, and drops the dead. The line holds the standbys, by priority and then by how long
-- they have stood. Returns whether the candidates have changed, and whether the line has.
local function announce(alive, cards, line, member, card, ttl, standing)
  local dead, changed, moved = call('ZRANGEBYSCORE', alive, '-inf', NOW, 'LIMIT', '0', '1000'), false, false
  if card == '' then dead[#dead + 1] = member end
  if dead[1] then
    changed = call('HDEL', cards, unpack(dead)) > 0
    call('ZREM', alive, unpack(dead))
    moved = call('ZREM', line, unpack(dead)) > 0
  end
  if card == '' then return changed, moved end
  changed = call('HSET', cards, member, card) > 0 or changed
  call('ZADD', alive, whole(now + ttl), member)
  moved = (standing == '' and call('ZREM', line, member) or call('ZADD', line, 'CH', standing, member)) > 0 or moved
  local kept = whole(HOUR + ttl)
  for _, key in ipairs({ alive, cards, line }) do call('PEXPIRE', key, kept) end
  return changed, moved
end

-- Tells the front of a line that has moved where each now stands. Returns the visitor's own place.
local function tell_places(line, member, standing, moved)
  if not moved and standing == '' then return '' end
  local front = call('ZRANGE', line, '0', whole(moved and FRONT - 1 or 0), 'WITHSCORES')
  local function describe(rank, score)
    return whole(rank) .. (math.floor(score / 2 ^ 42) > math.floor(front[2] / 2 ^ 42) and ' outranked' or '')
  end
  for i = 1, moved and #front or 0, 2 do
    if front[i] ~= member then try('PUBLISH', channels .. 'place:' .. front[i], describe((i - 1) / 2, front[i + 1])) end
  end
  return standing ~= '' and describe(call('ZRANK', line, member), standing) or ''
end

-- Of each kind of order the later version stands, whether it comes from an operator or from a candidate's memory.
-- Returns those in force, and whether any is new.
local function merge_orders(orders, name, brought, announced)
  local in_force, paused, any, changed = call('HMGET', orders, unpack(KINDS)), false, false, false
  for i, kind in ipairs(KINDS) do
    local ours, theirs = in_force[i] or '', brought[i]
    if theirs ~= '' and theirs ~= ours and (ours == '' or cjson.decode(theirs).version > cjson.decode(ours).version) then
      ours, changed = theirs, true
      call('HSET', orders, kind, ours)
      try('PUBLISH', channels .. 'asks:' .. name, kind .. ' ' .. ours)
    end
    in_force[i], any = ours, any or ours ~= ''
    paused = paused or ours ~= '' and cjson.decode(ours).what.paused
  end
  if paused then call('PERSIST', orders) elseif any then call('PEXPIRE', orders, A_WEEK) end
  if announced or any then call('ZADD', index, paused and '+inf' or NOW, name) end
  return in_force, changed
end

-- Each record is "TOKEN JSON", on a line of its own. Returns whether a leadership has begun or ended.
local function write_history(history, records)
  if records == '' then return false end
  local changed = false
  for token, text in string.gmatch(records, '(%d+) ([^\n]+)') do
    local before = call('ZRANGEBYSCORE', history, token, token)[1]
    if before ~= text then
      changed = changed or not before or cjson.decode(text).reason ~= cjson.null
      if before then call('ZREM', history, before) end
      call('ZADD', history, token, text)
      if not before then call('ZREMRANGEBYRANK', history, '0', whole(-HISTORY_LENGTH - 1)) end
    end
  end
  call('PEXPIRE', history, A_WEEK)
  -- The newest record stays, whatever its writer's clock says.
  local oldest = call('ZRANGE', history, '0', '1')
  if oldest[2] and cjson.decode(oldest[1])['until'] / 1000 < now - WEEK then call('ZREM', history, oldest[1]) end
  return changed
end

-- Returns the visitor's place and each kind of order, a line for each.
local function visit(keys, at)
  local alive, cards, line, orders, history = unpack(KEYS, keys + 1, keys + OWN_KEYS)
  local name, member, card, ttl, standing, knock, records = unpack(ARGV, at + 1, at + OWN_ARGUMENTS - #KINDS)
  local brought = { unpack(ARGV, at + OWN_ARGUMENTS - #KINDS + 1, at + OWN_ARGUMENTS) }
  local changed, moved = announce(alive, cards, line, member, card, ttl, standing)
  local place = tell_places(line, member, standing, moved)
  local in_force, ordered = merge_orders(orders, name, brought, card ~= '')
  if knock ~= '' then try('PUBLISH', channels .. 'asks:' .. name, 'knock') end
  if write_history(history, records) or changed or ordered then try('PUBLISH', channels .. 'changes', name) end
  return place .. '\n' .. table.concat(in_force, '\n')
end

-- One board that cannot be read must not cost the others their visit. Its answer is "!" and the error.
local answers = {}
for i = 0, (#KEYS - 1) / OWN_KEYS - 1 do
  local done, answer = pcall(visit, 1 + i * OWN_KEYS, HEAD + i * OWN_ARGUMENTS)
  answers[i + 1] = done and answer or '!' .. (answer.err or answer)
end
return answers
