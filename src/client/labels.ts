/** The settings card's words, in English and Chinese. Those of a backend are in its definition. */

const en = {
  language: 'en',
  title: 'Local agents',
  subtitle: 'Kiro CLI and OpenCode as model providers.',
  ready: 'Ready',
  off: 'Turned off',
  unconfigured: 'Not set up',
  problem: 'Needs attention',
  checking: 'Checking…',
  unknown: 'State unknown. Run /agents doctor.',
  counts: 'models: {models}, agents running: {agents}',
  general: 'General',
  save: 'Save',
  discard: 'Discard',
  saved: 'Saved. It applies to the next step.',
  notSaved: 'Not saved: ',
  unreadable: 'These settings cannot be edited here. Edit llm-local-agents in DSH’s settings file.',
} as const

export type Labels = Record<keyof typeof en, string> & { language: 'en' | 'zh' }

const zh: Labels = {
  language: 'zh',
  title: '本地智能体',
  subtitle: '将 Kiro CLI 和 OpenCode 用作模型提供方。',
  ready: '就绪',
  off: '已关闭',
  unconfigured: '尚未配置',
  problem: '需要处理',
  checking: '正在检查…',
  unknown: '状态未知，请运行 /agents doctor。',
  counts: '{models} 个模型，{agents} 个智能体运行中',
  general: '通用',
  save: '保存',
  discard: '放弃修改',
  saved: '已保存，从下一步起生效。',
  notSaved: '保存失败：',
  unreadable: '无法在此编辑这些设置，请修改 DSH 设置文件中的 llm-local-agents。',
}

export const labelsFor = (language: string): Labels => (language.startsWith('zh') ? zh : en)
