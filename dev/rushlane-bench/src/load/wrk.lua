-- Counts answers by status. Given the name of a run, it sends each request as a new buyer's claim.
-- Without one, it repeats a GET of the URL. Given a number of sales too, it adds a random number
-- below that to the name of the sale in the URL.

local threads, sent, template, sales = {}, 0, nil, nil
statuses = {}

function setup(thread)
  table.insert(threads, thread)
end

function init(args)
  local run = args[1]
  sales = tonumber(args[2])
  if run == "" then
    template = wrk.format()
  else
    local body = '{"user":"' .. run .. '-user-%9d","items":[{"sku":"moutai"}]}'
    local length = #string.format(body, 0)
    local path = sales and wrk.path:gsub("/claims/$", "%%d/claims/") or wrk.path
    template = "PUT " .. path .. run .. "-order-%9d HTTP/1.1\r\nHost: " .. wrk.headers.Host
      .. "\r\nContent-Type: application/json\r\nContent-Length: " .. length .. "\r\n\r\n" .. body
  end
end

function request()
  sent = sent + 1
  local number = 100000000 + sent
  if sales then
    return string.format(template, math.random(sales) - 1, number, number)
  end
  return string.format(template, number, number)
end

function response(status)
  statuses[status] = (statuses[status] or 0) + 1
end

function done(summary, latency)
  local counts, errors = {}, summary.errors
  for status, count in pairs(threads[1]:get("statuses")) do
    table.insert(counts, string.format("[%d,%d]", status, count))
  end
  io.write(string.format(
    '{"micros":%d,"p50":%d,"p99":%d,"max_micros":%d,"lost":%d,"statuses":[%s]}\n',
    summary.duration, latency:percentile(50), latency:percentile(99), latency.max,
    errors.connect + errors.read + errors.write + errors.timeout, table.concat(counts, ",")))
end
