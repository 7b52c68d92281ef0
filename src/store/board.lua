-- One visit to an election's notice board. Nothing here decides safety, so the server's clock may be used.
local call, pcall = redis.call, redis.pcall
local index, alive, cards, line, orders, history = unpack(KEYS)
local channels, name, member, card, ttl, standing, knock, record = unpack(ARGV, 1, 8)
local FRONT, HISTORY_LENGTH, HOUR = tonumber(ARGV[9]), 100, 3600000
local WEEK = 7 * 24 * HOUR
local time = call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

-- A script that has begun with a deletion may go on writing at maxmemory.
local dead = call('ZRANGEBYSCORE', alive, '-inf', now, 'LIMIT', 0, 1000)
if card == '' then dead[#dead + 1] = member end
local moved, changed = false, false
if dead[1] then
  changed = call('HDEL', cards, unpack(dead)) > 0
  call('ZREM', alive, unpack(dead))
  moved = call('ZREM', line, unpack(dead)) > 0
else
  call('HDEL', cards, '')
end

-- The line holds the standbys, by priority and then by how long they have stood.
if card ~= '' then
  changed = call('HSET', cards, member, card) > 0 or changed
  if call('ZADD', alive, now + ttl, member) > 0 then call('ZREMRANGEBYSCORE', index, '-inf', now - HOUR) end
  moved = (standing == '' and call('ZREM', line, member) or call('ZADD', line, 'CH', standing, member)) > 0 or moved
  for _, key in ipairs({ alive, cards, line }) do call('PEXPIRE', key, HOUR + ttl) end
end
local place = ''
if moved or standing ~= '' then
  local front = call('ZRANGE', line, 0, moved and FRONT - 1 or 0, 'WITHSCORES')
  local function describe(rank, score)
    return rank .. (math.floor(score / 2 ^ 42) > math.floor(front[2] / 2 ^ 42) and ' outranked' or '')
  end
  if standing ~= '' then place = describe(call('ZRANK', line, member), standing) end
  for i = 1, moved and #front or 0, 2 do
    if front[i] ~= member then pcall('PUBLISH', channels .. 'place:' .. front[i], describe((i - 1) / 2, front[i + 1])) end
  end
end

-- Of each kind of order the later version stands, whether it comes from an operator or from a candidate's memory.
local KINDS = { 'manual', 'resource', 'handover' }
local standing_orders, paused, any = call('HMGET', orders, unpack(KINDS)), false, false
for i, kind in ipairs(KINDS) do
  local ours, theirs = standing_orders[i] or '', ARGV[9 + i]
  if theirs ~= '' and theirs ~= ours and (ours == '' or cjson.decode(theirs).version > cjson.decode(ours).version) then
    ours, changed = theirs, true
    call('HSET', orders, kind, ours)
    pcall('PUBLISH', channels .. 'asks:' .. name, kind .. ' ' .. ours)
  end
  standing_orders[i], any = ours, any or ours ~= ''
  paused = paused or ours ~= '' and cjson.decode(ours).what.paused
end
if paused then call('PERSIST', orders) elseif any then call('PEXPIRE', orders, WEEK) end
if card ~= '' or any then call('ZADD', index, paused and '+inf' or now, name) end
if knock ~= '' then pcall('PUBLISH', channels .. 'asks:' .. name, 'knock') end

-- Each record is "TOKEN JSON", on a line of its own.
for token, text in string.gmatch(record, '(%d+) ([^\n]+)') do
  local before = call('ZRANGEBYSCORE', history, token, token)[1]
  if before ~= text then
    changed = changed or not before or cjson.decode(text).reason ~= cjson.null
    if before then call('ZREM', history, before) end
    call('ZADD', history, token, text)
    call('ZREMRANGEBYRANK', history, 0, -HISTORY_LENGTH - 1)
  end
  call('PEXPIRE', history, WEEK)
end
-- The newest record stays, whatever its writer's clock says.
local oldest = record ~= '' and call('ZRANGE', history, 0, 1) or {}
if oldest[2] and cjson.decode(oldest[1])['until'] / 1000 < now - WEEK then call('ZREM', history, oldest[1]) end

if changed then pcall('PUBLISH', channels .. 'changes', name) end
return { place, unpack(standing_orders) }
