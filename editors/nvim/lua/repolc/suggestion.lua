-- Asks for a suggestion, and keeps it only as long as it fits the buffer.

local config = require('repolc.config')
local ghost = require('repolc.ghost')
local keys = require('repolc.keys')
local places = require('repolc.place')
local server = require('repolc.server')

---@class repolc.Item
---@field text string
---@field replaces integer How many closers after the cursor it holds again.

local INVOKED, AUTOMATIC = 1, 2

local M = {}

---@type number? How many milliseconds the last answer took.
M.latency = nil

---@type { place: repolc.Place, items: repolc.Item[], index: integer, complete: boolean }?
local shown
---@type { place: repolc.Place, cancel: fun() }?
local asked

local function hide()
  shown = nil
  ghost.erase()
  keys.release()
end

--- While a menu's item is selected, the buffer only previews it.
---@return boolean
local function is_typing()
  local selecting = vim.fn.pumvisible() == 1 and vim.fn.complete_info({ 'selected' }).selected >= 0
  return vim.startswith(vim.api.nvim_get_mode().mode, 'i') and not selecting and not config.obstacle(0)
end

--- Shortens the suggestion by what was typed of it, or drops it. Returns what is left.
---@return repolc.Item?
local function follow()
  local here = places.here()
  local typed, item = shown and is_typing() and places.typed(shown.place, here), shown and shown.items[shown.index]
  if not (shown and item and typed and #typed < #item.text and vim.startswith(item.text, typed)) then
    hide()
    return nil
  end
  if typed ~= '' then
    item = { text = item.text:sub(#typed + 1), replaces = item.replaces }
    shown = { place = here, items = { item }, index = 1, complete = false }
  end
  ghost.draw(here, item, #shown.items > 1 and ('%d/%d'):format(shown.index, #shown.items) or nil)
  keys.take(M.actions)
  return item
end

---@param trigger integer
---@param on_items fun(items: repolc.Item[], place: repolc.Place) Not called if the buffer or the cursor has moved on.
local function ask(trigger, on_items)
  local client = server.attached()
  if not client or not is_typing() then
    return
  end
  local place, started = places.here(), vim.uv.hrtime()
  local params = vim.lsp.util.make_position_params(0, client.offset_encoding) --[[@as lsp.InlineCompletionParams]]
  params.context = { triggerKind = trigger }
  local _, id
  _, id = client:request('textDocument/inlineCompletion', params, function(_, result)
    if not (asked and asked.place == place and places.typed(place, places.here()) == '') then
      return
    end
    M.latency = (vim.uv.hrtime() - started) / 1e6
    on_items(
      vim.tbl_map(function(item)
        return { text = item.insertText, replaces = item.range['end'].character - item.range.start.character }
      end, result and result.items or {}),
      place
    )
    follow()
    vim.cmd.redrawstatus()
  end, place.buffer)
  asked = {
    place = place,
    cancel = function()
      if id and client.requests[id] then
        client:cancel_request(id)
      end
    end,
  }
end

---@param trigger integer
local function ask_and_show(trigger)
  ask(trigger, function(items, place)
    shown = { place = place, items = items, index = 1, complete = trigger == INVOKED }
  end)
end

--- For every key, and every move in Insert mode.
function M.update()
  follow()
  if not (asked and places.typed(asked.place, places.here()) == '') then
    ask_and_show(AUTOMATIC)
  end
end

function M.stop()
  if asked then
    asked.cancel()
  end
  asked = nil
  hide()
end

---@param part fun(text: string): string
---@return boolean
local function accept(part)
  local item = follow()
  if not item or not shown then
    return false
  end
  local place, text = shown.place, part(item.text)
  if text == item.text then
    local column = #place.before
    vim.api.nvim_buf_set_text(0, place.row, column, place.row, column + item.replaces, {})
  end
  -- Unlike typed keys it is not indented again, and unlike set text `.` repeats it.
  vim.api.nvim_paste(text, false, -1)
  local rest = { text = item.text:sub(#text + 1), replaces = item.replaces }
  shown = { place = places.here(), items = { rest }, index = 1, complete = false }
  M.update()
  return true
end

---@param step integer
---@return boolean
local function cycle(step)
  local item = follow()
  if not item or not shown then
    return false
  elseif shown.complete then
    shown.index = (shown.index + step - 1) % #shown.items + 1
    return follow() ~= nil
  end
  ask(INVOKED, function(items, place)
    local others = vim.tbl_filter(function(other)
      return other.text ~= item.text
    end, items)
    shown = { place = place, items = { item, unpack(others) }, index = step % (#others + 1) + 1, complete = true }
  end)
  return true
end

--- Each returns whether there was a suggestion to act on.
---@type table<string, fun(): boolean>
M.actions = {
  accept = function()
    return accept(function(text)
      return text
    end)
  end,
  accept_word = function()
    return accept(function(text)
      return vim.fn.matchstr(text, [[^\_s*\%(\k\+\|.\)]])
    end)
  end,
  accept_line = function()
    return accept(function(text)
      return text:match('^%s*[^\n]*')
    end)
  end,
  next = function()
    return cycle(1)
  end,
  previous = function()
    return cycle(-1)
  end,
  dismiss = function()
    local had = follow() ~= nil
    M.stop()
    asked = { place = places.here(), cancel = function() end }
    return had
  end,
}

function M.suggest()
  ask_and_show(INVOKED)
end

return M
