-- What `:help repolc-api` describes.

local config = require('repolc.config')
local server = require('repolc.server')

--- A status line asks for this module at the start, long before the first insertion.
---@return table?
local function suggestion()
  return package.loaded['repolc.suggestion']
end

local M = {}

for _, name in ipairs({ 'accept', 'accept_word', 'accept_line', 'next', 'previous', 'dismiss' }) do
  ---@return boolean
  M[name] = function()
    return require('repolc.suggestion').actions[name]()
  end
end

function M.suggest()
  require('repolc.suggestion').suggest()
end

function M.toggle()
  vim.g.repolc_enabled = vim.g.repolc_enabled == false
  require('repolc.suggestion').stop()
  vim.notify('repolc is ' .. (vim.g.repolc_enabled and 'on' or 'off'))
end

---@return string
function M.status()
  local busy, latency = server.progress['repolc/model'] or server.progress['repolc/index'], (suggestion() or {}).latency
  if not server.running() then
    return ''
  elseif config.obstacle(0) then
    return 'repolc off'
  end
  return busy and 'repolc: ' .. busy or latency and ('repolc %.0f ms'):format(latency) or 'repolc'
end

return M
