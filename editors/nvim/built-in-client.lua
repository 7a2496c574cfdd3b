-- For Neovim 0.12 or later, with its built-in client. Copy this file to ~/.config/nvim/plugin/.
vim.lsp.config('repolc', { cmd = { 'repolc' }, root_markers = { '.git' } })
vim.lsp.enable('repolc')
vim.lsp.inline_completion.enable()

-- Neovim asks 200 ms after a key. Until then the suggestion on show is for the old text, and accepting it as it is
-- would put it in the wrong place. So it is taken only if what was typed since is its beginning.
local function without_typed_text(item)
  local row, column = item.range:to_extmark()
  local cursor = vim.api.nvim_win_get_cursor(0)
  if cursor[1] ~= row + 1 or cursor[2] < column then
    return nil
  end
  local typed = vim.api.nvim_buf_get_text(0, row, column, row, cursor[2], {})[1]
  if item.insert_text:sub(1, #typed) ~= typed then
    return nil
  end
  vim.api.nvim_buf_set_text(0, row, column, row, cursor[2], {})
  return item
end

vim.keymap.set('i', '<Tab>', function()
  return vim.lsp.inline_completion.get({ on_accept = without_typed_text }) and '' or '<Tab>'
end, { expr = true, desc = 'Accept the suggestion' })
