/** The messages that can reach the settings page. `{}` stands for any text, which `$1`, `$2` … repeat. */
export const SENTENCES: Record<string, string> = {
  // The page and its route
  'You are signed out of DSH. Sign in from another tab, then try again.': '你已退出 DSH。请在另一个标签页登录后重试。',
  'DSH lets only its owner, on its own computer, change these settings.': '只有 DSH 的所有者在本机上才能修改这些设置。',
  'DSH does not answer. Check that it is running, then try again.': 'DSH 没有响应。请确认它正在运行，然后重试。',
  'This page is from another version of the plugin. Reload it.': '此页面来自插件的另一个版本，请刷新页面。',
  'There is no backend "{}".': '没有名为“$1”的后端。',
  'This DSH cannot store settings from a page. Edit its config file.':
    '此 DSH 不支持在页面上保存设置，请编辑其配置文件。',
  'DSH refused the provider "{}": {}. Remove the other plugin that offers it.':
    'DSH 拒绝注册提供方“$1”：$2。请移除提供同名提供方的其他插件。',
  'DSH’s settings.yaml could not be used: {}.': '无法使用 DSH 的 settings.yaml：$1。',
  'There is already a provider named "{}".': '已有名为“$1”的提供方。',
  'A provider named "{}" is turned off in a config file. Choose another name.':
    '配置文件中有一个已关闭的提供方也叫“$1”，请换一个名称。',
  'Give the provider a name of letters, digits and hyphens.': '请用英文字母、数字和连字符为提供方命名。',
  'Type the address itself. A variable or a file can stand for it only in a config file.':
    '请直接填写地址。只有在配置文件中才能用变量或文件代替地址。',
  'The key has a space or another character that no key has. Paste it again.':
    '密钥中含有空格或其他无效字符，请重新粘贴。',

  // Settings
  'The config': '配置',
  'must be a section with keys such as "{}".': '必须是一个配置节，包含“$1”等键。',
  '"{}" is not a setting. Did you mean {}?': '“$1”不是有效的设置项。是否想写 $2？',
  'Did you mean "{}"?': '是否想写“$1”？',
  '" at the top level': '"（位于顶层）',
  '" under "{}"': '"（位于 $1 下）',
  '" or "': '" 或 "',
  ' must be ': ' 必须是',
  'a whole number from {} to ': '整数，范围为 $1 到 ',
  'the text "{}".': '文本“$1”。',
  ', not ': '，而不是 ',
  'true or false': ' true 或 false',
  'one of ': '以下之一：',
  'a list, such as [{}]': '列表，例如 [$1]',
  'a section with a line for each provider, such as "{}"': '每个提供方一行的配置节，例如“$1”',
  'a list of variable names, without values, such as [{}]': '不含值的变量名列表，例如 [$1]',
  'Cannot read {}: line {} repeats a key of the same section.': '无法读取 $1：第 $2 行与同一配置节中的键重复。',
  'Cannot read {}: line {} is not valid YAML ({}).': '无法读取 $1：第 $2 行不是有效的 YAML（$3）。',
  'DSH ignores the file until you repair it.': '修复之前，DSH 会忽略该文件。',
  'Cannot write to {} ({}). Set dataDir to a writable folder.': '无法写入 $1（$2）。请将 dataDir 设为可写的文件夹。',
  'The disk of the plugin’s data folder is full ({}). Free some space, or set dataDir to a folder on another disk.':
    '插件数据文件夹所在的磁盘已满（$1）。请释放空间，或将 dataDir 设到其他磁盘。',

  // The doctor
  'None can be used. Turn on and set up one of ': '没有可用的后端。请启用并配置以下之一：',
  ' is writable': ' 可写',
  'is not a URL. Set it to something like {}, or unset it.': '不是 URL。请设为 $1 这样的地址，或取消该变量。',
  '; loopback is exempt': '；本机地址不经过代理',
  'none set': '未设置',
  'turned off': '已关闭',
  'not set up. ': '尚未配置。',
  'needs the check above': '需先通过上面的检查',
  'No model is allowed. By default only free ones are: add others to {}.modelAllowlist.':
    '没有允许使用的模型。默认只允许免费模型，其他模型请勾选或加入 $1.modelAllowlist。',
  'DSH can compact a chat on every model': 'DSH 在所有模型上都能压缩对话',
  'This DSH never compacts a chat in a window under about 78,000 tokens.':
    '窗口小于约 78,000 token 时，此版本的 DSH 不会压缩对话。',
  "Raise the window, or add this to {} in DSH's home.": '请增大窗口，或将以下内容加入 DSH 主目录下的 $1。',
  'Where chats use an agent preset, as on web, put the "config" on the preset\'s own compaction-basic row instead.':
    '如果对话使用智能体预设（如 web），请改为把“config”写在该预设自己的 compaction-basic 行上。',
  'the agent started and listed the bridge’s tools': '智能体已启动，并列出了桥接的工具',
  'the agent started, and was stopped for the reason below': '智能体已启动，但因下述原因被停止',
  'the agent runs under our profile, which has no tools of its own': '智能体使用本插件的配置运行，没有自带工具',
  'Run "/agents doctor".': '请点击“重新检查”。',
  'Could not start {}: too many open files.': '无法启动 $1：打开的文件过多。',
  '"{}" did not finish in {} s. Try it in a terminal.': '“$1”在 $2 秒内没有结束，请在终端中试运行。',
  'The CLI did not finish starting.': 'CLI 未能完成启动。',
  'The agent did not finish starting: it timed out while we waited for {}.': '智能体未能完成启动：等待超时（$1）。',
  'The agent was stopped, because only DSH may run tools and it did not show that it has none of its own.':
    '智能体已被停止：只有 DSH 可以运行工具，而它未能表明自己没有自带工具。',

  // Isolation
  'was stopped, because only DSH may run tools and ': '已被停止：只有 DSH 可以运行工具，而',
  'it did not load our agent profile': '它没有加载本插件的智能体配置',
  'it left our agent profile': '它离开了本插件的智能体配置',
  'it did not load our plugin': '它没有加载本插件',
  'it cannot run our plugin': '它无法运行本插件',
  'it has its own tool': '它有自带工具',
  'its list of tools cannot be read': '它的工具列表无法读取',
  'its list of plugins cannot be read': '它的插件列表无法读取',

  // Kiro
  'Kiro CLI was not found on PATH or in its usual install folders.': '在 PATH 和常见安装目录中都找不到 Kiro CLI。',
  'was not found at {}. ': '不在 $1。',
  'was not found as "{}" on PATH.': '（“$1”）不在 PATH 中。',
  'Install it from {}, or set kiro.cliPath to the program.': '请从 $1 安装，或填写程序路径。',
  'the kiro-proxy wrapper': 'kiro-proxy 包装脚本',
  'did not answer as Kiro CLI. If it is your wrapper, set kiro.cliPath to it.':
    '没有以 Kiro CLI 的身份应答。如果它是你的包装脚本，请将程序路径设为它。',
  'in a usual install folder': '位于常见安装目录',
  'Run "{}", or set kiro.engine to auto.': '请运行“$1”，或将引擎设为 auto。',
  'Engine V3 needs Kiro CLI {} or later, and this is {}. ': 'V3 引擎需要 Kiro CLI $1 或更高版本，当前为 $2。',
  'is not Kiro CLI: it gave no Kiro version ({}). Set kiro.cliPath to Kiro CLI.':
    '不是 Kiro CLI：它没有给出 Kiro 的版本号（$1）。请将程序路径改为 Kiro CLI。',
  'Kiro CLI listed no models ({}). Try "{}".': 'Kiro CLI 没有列出任何模型（$1）。请试运行“$2”。',
  'Kiro CLI did not list its models in time. Try "{}" in a terminal.':
    'Kiro CLI 未能及时列出模型。请在终端中试运行“$1”。',
  'Kiro CLI is signed out.': 'Kiro CLI 尚未登录。',
  'Run "{}", then send your message again.': '请运行“$1”，然后重试。',
  'signed in, but only in your own KIRO_HOME, which is used': '已登录，但仅限你自己的 KIRO_HOME，因此将使用它',
  'signed in': '已登录',
  'Kiro had a temporary error.': 'Kiro 出现暂时性故障。',
  'Kiro reported an error.': 'Kiro 报告了一个错误。',
  'Plan: {}, with {} of {} credits left.': '套餐：$1，剩余 $2 积分（共 $3）。',
  'Plan: {}, with {} credits used and no limit.': '套餐：$1，已用 $2 积分，不限额度。',
  'Bonus credits left: ': '剩余赠送积分：',
  'The plan resets on {}.': '套餐将于 $1 重置。',
  'Further use is billed as overage.': '继续使用将按超额计费。',
  'Use beyond that is billed as overage.': '超出部分将按超额计费。',
  'Your Kiro account is suspended. Contact Kiro’s support, or choose another provider.':
    '你的 Kiro 账号已被停用。请联系 Kiro 支持，或改用其他提供方。',
  'This account cannot use Kiro. Ask its administrator for a seat, or run "{}" and "{}" with another.':
    '此账号无法使用 Kiro。请向管理员申请席位，或运行“$1”和“$2”换一个账号。',
  'Kiro no longer serves this version of its CLI. Run "{}".': 'Kiro 已不再支持此版本的 CLI。请运行“$1”。',
  'Your Kiro plan is used up. Wait for it to renew, or choose another provider.':
    '你的 Kiro 套餐额度已用完。请等待重置，或改用其他提供方。',
  'Kiro is busy. Wait a moment, or choose another model.': 'Kiro 正忙。请稍候，或改用其他模型。',
  'Kiro does not offer this model to your account now. Choose another.':
    'Kiro 目前不向你的账号提供此模型，请改选其他模型。',
  'ended unexpectedly ({}).': '意外退出（$1）。',
  'This Kiro CLI cannot run that engine. Change kiro.engine, or update it.':
    '此 Kiro CLI 无法运行该引擎。请更换引擎或升级。',
  'Kiro did not list your models, so its service has rejected your login or cannot be reached.':
    'Kiro 没有列出你的模型：其服务拒绝了你的登录，或无法连接。',
  'Check your network.': '请检查网络。',
  'Run "/agents doctor"; updating Kiro CLI or changing kiro.engine may help.': '升级 Kiro CLI 或更换引擎可能有帮助。',
  'Check that MCP is allowed for your Kiro account, and that no proxy takes 127.0.0.1.':
    '请确认你的 Kiro 账号允许使用 MCP，且 127.0.0.1 没有经过代理。',
  'Kiro could not reach DSH’s tools': 'Kiro 无法连接 DSH 的工具',
  'it could not fetch your organisation’s MCP policy.': '它无法获取你所在组织的 MCP 策略。',
  'your organisation does not allow it this MCP server. Ask your Kiro administrator to allow MCP servers from outside the registry, or choose another provider.':
    '你所在的组织不允许它使用此 MCP 服务器。请让 Kiro 管理员允许注册表之外的 MCP 服务器，或改用其他提供方。',
  'it is not a JSON object': '它不是 JSON 对象',
  'Your Kiro privacy settings cannot be carried over from {}: {}. Repair that file.':
    '无法从 $1 沿用你的 Kiro 隐私设置：$2。请修复该文件。',

  // OpenCode's program and login
  'OpenCode 2.x is not installed. Run "{}".': '尚未安装 OpenCode 2.x。请运行“$1”。',
  'our plugin is loaded, and there is no tool of OpenCode’s own, in ': '本插件已加载，且没有 OpenCode 的自带工具：',
  'the managed copy': '托管副本',
  '(your own)': '（你自己的）',
  'Point opencode.opencodePath at OpenCode 2.x, or leave it empty to have one downloaded.':
    '请将程序路径指向 OpenCode 2.x，或留空以自动下载。',
  'opencode.useOwnSetup needs your own OpenCode, version 2.x, since no other may open its logins. Upgrade it, or set opencode.opencodePath to it.':
    '此选项需要你自己的 OpenCode 2.x，因为其他副本不得打开它的登录数据。请升级它，或填写它的程序路径。',
  'is OpenCode {}, and only 2.x is supported.': '是 OpenCode $1，仅支持 2.x。',
  'gave no version.': '没有给出版本号。',
  'could not be downloaded ({}). Check your npm registry and proxy, or install OpenCode 2.x and set opencode.opencodePath.':
    '下载失败（$1）。请检查 npm 源和代理，或自行安装 OpenCode 2.x 并填写程序路径。',
  'the configured registry': '所配置的 npm 源',
  'its SHA-512 is not the pinned one': 'SHA-512 校验不符',
  'No OpenCode download is pinned for {}. Install OpenCode 2.x, and set opencode.opencodePath.':
    '没有适用于 $1 的 OpenCode 下载。请自行安装 OpenCode 2.x 并填写程序路径。',
  'Install OpenCode {} ("{}") and point opencode.opencodePath at it, or empty that setting to have it downloaded.':
    '请安装 OpenCode $1（“$2”）并填写其程序路径，或将路径留空以自动下载。',
  'Upgrade your OpenCode to {} or later, or turn off opencode.useOwnSetup.':
    '请将你的 OpenCode 升级到 $1 或更高版本，或不再使用它的配置。',
  'Report this with the output of "/agents doctor".': '请附上“/agents doctor”的输出报告此问题。',
  'OpenCode did not answer ({}).': 'OpenCode 没有响应（$1）。',
  'OpenCode could not list the logins in {} ({}).': 'OpenCode 无法列出 $1 中的登录（$2）。',
  'The login in {} is damaged, and is not used. Run "{}" to replace it.':
    '$1 中的登录数据已损坏，不会被使用。请运行“$2”重新登录。',
  '{} stored{}; variables passed: ': '已保存的登录：$1$2；传入的变量：',
  ' in your own OpenCode': '（在你自己的 OpenCode 中）',
  'To use the providers and logins of your own OpenCode, turn on opencode.useOwnSetup.':
    '检测到你自己的 OpenCode：打开下方开关即可使用它的提供方和登录。',
  'Set the provider up in your own OpenCode, or under opencode.providers.':
    '请在你自己的 OpenCode 中配置该提供方，或在此添加。',
  'Give a provider or its key under opencode.providers, or run "{}".': '请添加提供方或其密钥，或运行“$1”。',
  'is not set. Store it in DSH’s credential store, or export it before you start DSH.':
    '未设置。请将它存入 DSH 的凭据库，或在启动 DSH 前导出该变量。',
  'there is no readable file ': '无法读取文件 ',

  // A provider's entry
  'must be a section': '必须是一个配置节',
  'is not a setting. ': '不是有效的设置项。',
  'cannot have "/" in its name, since a model’s id is <provider>/<model>':
    '的名称不能包含“/”，因为模型 ID 的格式是 <提供方>/<模型>',
  'must be text in quotes, such as "{}"': '必须是带引号的文本，例如 "$1"',
  'has an address that cannot be read. Write one such as {}, and put a key under "apiKey"':
    '的地址无法识别。请填写 $1 这样的地址，密钥应填在 API 密钥一栏',
  'must be a number of tokens, such as 32768': '必须是 token 数，例如 32768',
  'must give "input" and "output", in dollars per million tokens': '必须给出“input”和“output”，单位为美元/百万 token',

  // Servers and models
  'refused the key (HTTP {}). Check the provider’s "apiKey".': '拒绝了该密钥（HTTP $1）。请检查提供方的 API 密钥。',
  'answers with HTTP {}. Wait until it has started, or see its log.': '返回 HTTP $1。请等它启动完成，或查看其日志。',
  'answers, but lists no models (HTTP {}). ': '有响应，但没有列出模型（HTTP $1）。',
  'Check the address, or name them under "models".': '请检查地址，或在“models”下列出模型。',
  'cannot be reached ({}). Start the server, or correct its address.': '无法连接（$1）。请启动服务器，或更正地址。',
  'answers with more than {}, which is no list of models. Check the address.':
    '返回的内容超过 $1，不是模型列表。请检查地址。',
  'no answer': '没有响应',
  'Its server needs a key. OpenCode may have one, which only a message can test.':
    '该服务器需要密钥。OpenCode 可能已有密钥，但只有发送消息才能验证。',
  'Its server has no model. Download one there.': '该服务器上没有模型，请先下载一个。',
  'OpenCode has no model for it. Give it an address, such as "{}".':
    'OpenCode 没有该提供方的模型。请填写地址，例如“$1”。',
  'The server does not have "{}".': '服务器上没有“$1”。',
  'None of its models is offered.': '它的模型都未被启用。',
  '{} models may not work.': '有 $1 个模型可能无法使用。',
  '{} of {} models offered; smallest window ': '$2 个模型中启用了 $1 个；最小窗口 ',
  'a server': '服务器',
  'none on your own network': '你的内网中没有服务器',
  'each entry matches a model': '每一项都有对应的模型',
  'Set up its provider.': '请配置它的提供方。',
  '"{}", of opencode.modelAllowlist, is no model that OpenCode has.':
    'opencode.modelAllowlist 中的“$1”不是 OpenCode 已有的模型。',
  'cannot call tools, which DSH needs. Choose another model.': '不支持 DSH 所需的工具调用，请改选其他模型。',
  'is deprecated, or writes no text. To use it anyway, add it to opencode.modelAllowlist.':
    '已弃用或不输出文本。如仍要使用，请将它加入 opencode.modelAllowlist。',
  'is not in opencode.modelAllowlist. Add it there to use it.': '未被允许，勾选后即可使用。',
  'may cost money. To use it beside the free models, set opencode.modelAllowlist to [{}].':
    '可能收费，勾选后即可使用。',
  'OpenCode’s hosted free models may be used only in OpenCode itself. Use a local model or a provider of your own':
    'OpenCode 托管的免费模型只能在 OpenCode 中使用。请改用本地模型或你自己的提供方',

  // Windows
  'The window of "{}" shows only when it is loaded, and is checked then.':
    '“$1”的窗口要在加载后才能得知，届时会再检查。',
  'The server does not say what window "{}" has, so {} are assumed. Give the real number as the provider’s "contextWindow".':
    '服务器没有给出“$1”的窗口大小，暂按 $2 计算。请在提供方的上下文窗口一栏填写实际数值。',
  'has a window of {}, and DSH’s own prompt and tools take about {}.':
    '的窗口只有 $1，而 DSH 自身的提示词和工具约占 $2。',
  'DSH’s "minimal" agent preset also helps, since it takes only about 1,100.':
    '也可以改用 DSH 的“极简模式”（minimal）智能体预设，它只占约 1,100 token。',
  'The model takes {} at most, so choose another.': '该模型最多支持 $1，请改选其他模型。',
  'Raise the window that you declared for it, if its server allows more.': '如果服务器支持，请调大你为它设置的窗口。',
  'For a larger window, start Ollama with OLLAMA_CONTEXT_LENGTH={}, or raise "Context length" in its app. A num_ctx in the model’s Modelfile overrides both.':
    '如需更大的窗口，请用 OLLAMA_CONTEXT_LENGTH=$1 启动 Ollama，或在其应用中调大“Context length”。模型 Modelfile 中的 num_ctx 优先于这两者。',
  'For a larger window, set the model’s Context Length to {} in LM Studio, and load it again.':
    '如需更大的窗口，请在 LM Studio 中将该模型的 Context Length 设为 $1，然后重新加载。',
  'For a larger window, start vLLM with --max-model-len {}.': '如需更大的窗口，请用 --max-model-len $1 启动 vLLM。',
  'For a larger window, start llama-server with --ctx-size {} for each of its --parallel slots.':
    '如需更大的窗口，启动 llama-server 时请让 --ctx-size 为每个 --parallel 槽位留出 $1。',
  'For a larger window, set {} on the server, or choose another model.':
    '如需更大的窗口，请在服务器上设为 $1，或改选其他模型。',
}
