-- Forgets the oldest waiting jobs, until ARGV[1] are left. apalis pushes a job to `scheduled`; a worker that
-- looks for work moves it to `due`.
local due, scheduled, payloads, details = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
for _ = 1, redis.call("llen", due) + redis.call("zcard", scheduled) - tonumber(ARGV[1]) do
  local id = redis.call("lpop", due) or redis.call("zpopmin", scheduled)[1]
  redis.call("hdel", payloads, id)
  redis.call("del", details .. ":" .. id)
end
