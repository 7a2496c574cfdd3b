-- Where the cursor is, and whether the user has only typed on from there.

---@class repolc.Place
---@field buffer integer
---@field tick integer
---@field lines integer How many the buffer has.
---@field row integer From 0.
---@field before string The cursor's line up to it.
---@field after string

local M = {}

---@return repolc.Place
function M.here()
  local cursor, line = vim.api.nvim_win_get_cursor(0), vim.api.nvim_get_current_line()
  return {
    buffer = vim.api.nvim_get_current_buf(),
    tick = vim.b.changedtick,
    lines = vim.api.nvim_buf_line_count(0),
    row = cursor[1] - 1,
    before = line:sub(1, cursor[2]),
    after = line:sub(cursor[2] + 1),
  }
end

--- What was typed from one place to the other, if nothing else has happened to the line.
---@param from repolc.Place
---@param to repolc.Place
---@return string?
function M.typed(from, to)
  local same = from.buffer == to.buffer and from.row == to.row and from.lines == to.lines and from.after == to.after
  local typed = same and vim.startswith(to.before, from.before) and to.before:sub(#from.before + 1)
  -- A change that left this line as it is was made elsewhere.
  return typed and (typed ~= '' or from.tick == to.tick) and typed or nil
end

return M
