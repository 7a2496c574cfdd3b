-- Binds keys only while a suggestion shows, so that at all other times they are the user's and other plugins'.

local config = require('repolc.config')

local M = {}

---@type { buffer: integer, shadowed: table<string, table> }?
local bound

function M.release()
  local held = bound
  bound = nil
  if held and vim.api.nvim_buf_is_valid(held.buffer) then
    vim.api.nvim_buf_call(held.buffer, function()
      for key, mapping in pairs(held.shadowed) do
        pcall(vim.api.nvim_buf_del_keymap, 0, 'i', key)
        if mapping.buffer == 1 then
          vim.fn.mapset(mapping)
        end
      end
    end)
  end
end

---@param actions table<string, fun(): boolean> Each tells whether it found a suggestion to act on.
function M.take(actions)
  if bound then
    return
  end
  bound = { buffer = vim.api.nvim_get_current_buf(), shadowed = {} }
  for name, key in pairs(config.get().keys) do
    if key and actions[name] then
      bound.shadowed[key] = vim.fn.maparg(key, 'i', false, true)
      vim.keymap.set('i', key, function()
        -- Keys that were typed ahead of this one may have ended the suggestion.
        if not actions[name]() then
          M.release()
          vim.api.nvim_feedkeys(vim.keycode(key), 'im', false)
        end
      end, { buffer = true, desc = 'repolc: ' .. name })
    end
  end
end

return M
