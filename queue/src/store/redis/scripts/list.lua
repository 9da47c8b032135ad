-- Arguments: state, the score and the number to start after, limit and max_bytes.
-- Returns whether more follow, the messages, and their scores.
local set, at, number = sets[ARGV[3]], ARGV[4], tonumber(ARGV[5])

-- Any number of messages can share a score, so the place among them is found by bisection.
local low, high = redis.call('ZCOUNT', set, '-inf', '(' .. at), redis.call('ZCOUNT', set, '-inf', at)
while low < high do
  local middle = math.floor((low + high) / 2)
  if decode('>I8', redis.call('ZRANGE', set, middle, middle)[1]) <= number then
    low = middle + 1
  else
    high = middle
  end
end

local page, members = redis.call('ZRANGE', set, low, low + ARGV[6] - 1, 'WITHSCORES'), {}
for i = 1, #page / 2 do members[i] = page[2 * i - 1] end
local ids, found, bodies = fetch(members, tonumber(ARGV[7]))
local scores = {}
for i = 1, #ids do scores[i] = tonumber(page[2 * i]) end
return {low + #ids < redis.call('ZCARD', set) and 1 or 0, {ids, found, bodies}, scores}
