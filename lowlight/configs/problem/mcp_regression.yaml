defaults: [lasso, _self_]

name: mcp_regression
penalty:
  _target_: lowlight.optim.prox.MCP
