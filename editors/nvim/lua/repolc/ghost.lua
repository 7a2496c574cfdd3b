-- Draws a suggestion after the cursor.

local M = {}

local namespace = vim.api.nvim_create_namespace('repolc')
---@type integer?
local drawn_in

--- With spaces for its tabs, if it starts at that column of the screen.
---@param text string
---@param column integer
---@return string
local function expanded(text, column)
  local shown = ''
  for character in text:gmatch('.') do
    local width = character == '\t' and vim.fn.strdisplaywidth('\t', column + vim.fn.strdisplaywidth(shown))
    shown = shown .. (width and (' '):rep(width) or character)
  end
  return shown
end

function M.erase()
  if drawn_in and vim.api.nvim_buf_is_valid(drawn_in) then
    vim.api.nvim_buf_clear_namespace(drawn_in, namespace, 0, -1)
  end
  drawn_in = nil
end

---@param place repolc.Place
---@param item repolc.Item
---@param note string? Shown after the first line.
function M.draw(place, item, note)
  M.erase()
  local first, below = nil, {}
  for line in vim.gsplit(item.text, '\n', { plain = true }) do
    local chunks = { { expanded(line, first and 0 or vim.fn.strdisplaywidth(place.before)), 'RepolcSuggestion' } }
    if first then
      table.insert(below, chunks)
    else
      first = chunks
    end
  end
  drawn_in = place.buffer
  vim.api.nvim_buf_set_extmark(place.buffer, namespace, place.row, #place.before, {
    virt_text = first,
    virt_text_pos = item.replaces > 0 and 'overlay' or 'inline',
    virt_lines = below,
    hl_mode = 'combine',
  })
  if note then
    vim.api.nvim_buf_set_extmark(place.buffer, namespace, place.row, 0, { virt_text = { { note, 'RepolcNote' } } })
  end
end

return M
