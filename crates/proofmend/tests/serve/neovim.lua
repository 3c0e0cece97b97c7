-- Asks for the first code action on an unsaved lemma, and saves what comes of it.
local client = vim.lsp.start_client({ cmd = { vim.env.PROOFMEND, "lsp" }, root_dir = vim.fn.getcwd() })
vim.lsp.buf_attach_client(0, client)
assert(vim.wait(60000, function() return (vim.lsp.get_client_by_id(client) or {}).initialized end))
vim.api.nvim_buf_set_lines(0, 0, 0, true, { vim.env.LEMMA })
vim.api.nvim_win_set_cursor(0, { 1, 0 })
vim.ui.select = function(items, _, choose) choose(items[1]) end
vim.lsp.buf.code_action()
vim.wait(60000, function() return vim.fn.search("Qed", "nw") > 0 end)
vim.cmd("wq")
