if vim.fn.has('nvim-0.12') == 0 then
  return vim.notify('repolc needs Neovim 0.12 or later', vim.log.levels.ERROR)
end

-- Neovim's plugin managers look at a repository's top. The plugin is in editors/nvim.
local top = vim.fs.dirname(vim.fs.dirname(debug.getinfo(1, 'S').source:sub(2)))
vim.opt.runtimepath:append(vim.fs.joinpath(top, 'editors', 'nvim'))
require('repolc.events').listen()
