-- The one server of this Neovim. Each holds the model, so projects share it.

local config = require('repolc.config')

local M = {}

---@type table<string, string> What the server is busy with, by its progress token.
M.progress = {}

---@type vim.lsp.Client?
local client
---@type table<string, true>
local roots = {}

--- The buffer's repository, or else the working folder if that holds it. Never all of the user's files.
---@param buffer integer
---@return string?
local function root_of(buffer)
  local name, working = vim.api.nvim_buf_get_name(buffer), vim.fn.getcwd()
  local around = (name == '' or vim.fs.relpath(working, name)) and working or nil
  return vim.iter({ vim.fs.root(buffer, { '.git', '.hg', '.jj' }) or false, around }):find(function(root)
    return root and not vim.fs.relpath(root, vim.uv.os_homedir() or root)
  end)
end

---@param root string
---@return lsp.WorkspaceFolder
local function folder(root)
  return { uri = vim.uri_from_fname(root), name = root }
end

---@type lsp.Handler
local function note_progress(error, params, context)
  local value = params.value
  M.progress[params.token] = value.kind ~= 'end' and value.message and ('%s %d%%'):format(value.message, value.percentage or 0)
    or nil
  vim.cmd.redrawstatus()
  return vim.lsp.handlers['$/progress'](error, params, context)
end

---@param root string?
local function start(root)
  local options = config.get()
  if vim.fn.executable(options.cmd[1]) == 0 then
    vim.notify_once(('repolc: cannot find the program %s. See :help repolc-install'):format(options.cmd[1]), vim.log.levels.ERROR)
    return
  end
  local id = vim.lsp.start({
    name = 'repolc',
    cmd = options.cmd,
    cmd_cwd = vim.fs.dirname(vim.fn.tempname()),
    workspace_folders = root and { folder(root) },
    init_options = options.settings,
    handlers = { ['$/progress'] = note_progress },
    on_attach = function(attached)
      -- With the built-in ghost text too, each suggestion would show twice.
      vim.lsp.inline_completion.enable(false, { client_id = attached.id })
    end,
    on_exit = function()
      client, M.progress = nil, {}
    end,
  }, { attach = false })
  client, roots = id and vim.lsp.get_client_by_id(id), root and { [root] = true } or {}
end

--- The server, if it is up.
---@return vim.lsp.Client?
function M.running()
  return client and client.initialized and not client:is_stopped() and client or nil
end

--- The server, if it has the current buffer.
---@return vim.lsp.Client?
function M.attached()
  local running = M.running()
  return running and vim.lsp.buf_is_attached(0, running.id) and running or nil
end

--- Gives the current buffer to the server. Only one that is `edited` starts it, or has its project indexed: reading
--- a file costs nothing.
---@param edited boolean
function M.attach(edited)
  local buffer = vim.api.nvim_get_current_buf()
  if config.obstacle(buffer) then
    return
  end
  local root, running = root_of(buffer), M.running()
  if edited and not client then
    start(root)
  elseif edited and running and root and not roots[root] then
    roots[root] = true
    running:notify('workspace/didChangeWorkspaceFolders', { event = { added = { folder(root) }, removed = {} } })
  end
  if client and (edited or roots[root or '']) then
    vim.lsp.buf_attach_client(buffer, client.id)
  end
end

--- All buffers without a name have the same URI, so the server may hold only one of them.
function M.leave()
  local attached = M.attached()
  if attached and vim.api.nvim_buf_get_name(0) == '' then
    vim.lsp.buf_detach_client(vim.api.nvim_get_current_buf(), attached.id)
  end
end

--- Lets the server get ready for the cursor's place.
function M.hint()
  local attached = M.attached()
  if attached and not config.obstacle(0) then
    ---@diagnostic disable-next-line: param-type-mismatch
    attached:notify('repolc/cursor', vim.lsp.util.make_position_params(0, attached.offset_encoding))
  end
end

return M
