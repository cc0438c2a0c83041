// The server gives the reason for an invalid value only in English. This translates the usual ones.

import { currentLanguage } from "./language.js";

/** @type {[RegExp, string][]} */
const REASONS = [
  [/must be after starts_at/, "结束时间必须晚于开始时间。"],
  [/cannot change once the seed is known/, "抽签之后不能再修改结束时间。"],
  [/cannot move later once it has passed/, "结束时间已过，种子可能已经公开，不能再推迟。"],
  [/is required in a sale with a draw/, "抽签的抢购必须有结束时间。"],
  [/must not be all in a sale with a draw/, "抽签的抢购不能设置全场总限购。"],
  [/has the same by and period/, "两条限购规则的对象和周期相同。"],
  [/must not be below 0 or below the floor/, "余额上限不能低于 0，也不能低于下限。"],
  [/must not be before from/, "结束日期不能早于开始日期。"],
  [/uses other items itself/, "被使用的商品不能再使用其他商品。"],
  [/are its codes; add or withdraw codes/, "该商品的库存就是它的券码，请添加或撤回券码。"],
  [/must be 1 to 64 of the characters/, "名称须为 1 到 64 个字母、数字、下划线或连字符。"],
  [/must be at most (\d+) bytes/, "内容不能超过 $1 字节。"],
  [/must be from (\d+) to (\d+), not (\S+)/, "数值须在 $1 到 $2 之间，不能是 $3。"],
  [/must not contain control characters/, "内容不能包含控制字符。"],
  [/must not start or end with a space/, "内容的首尾不能有空格。"],
  [/must not be empty/, "内容不能为空。"],
  [/is listed twice/, "内容重复。"],
  [/line (\d+).*same sku/, "与第 $1 行的 SKU 相同。"],
  [/(sku|total) is blank/, "$1 列为空。"],
  [/the code is blank/, "券码为空。"],
  [/(\w+) must be a whole number.*?, not (.*)/, "$1 列须为整数，不能是 $2。"],
  [/has rounded ([^\s;]+)/, "$1 已被表格软件舍入。请把该列设为文本格式后重新输入。"],
  [/into the date ([^\s;]+)/, "表格软件已把它变成日期 $1。请把该列设为文本格式后重新输入。"],
  [/(\S+) is the error of a formula/, "$1 是公式的错误值。"],
  [/rows (\d+) to (\d+) share a merged cell for (\w+)/, "第 $1 到 $2 行的 $3 列是合并单元格，请为每行单独填写。"],
  [/row (\d+) has a formula without a result/, "第 $1 行的公式没有计算结果。请用 Excel 打开文件并重新保存。"],
  [/it has no column (\S+).*, only (.*)/, "文件中没有 $1 列，只有 $2。"],
  [/none of its columns (.*) is named code/, "$1 中没有名为 code 的列。请在“读取选项”中指定券码所在列。"],
  [/a file of items needs a header/, "商品文件必须有表头，且包含 sku 和 total 两列。"],
  [/two columns are named (.*)/, "有两列都名为 $1。"],
  [/the columns (.*) and (.*) could both be (\w+)/, "$1 和 $2 两列都可能是 $3，请为其中一列改名。"],
  [/has more than (\d+) rows/, "文件超过 $1 行，请拆分。"],
  [/has no rows/, "文件中没有数据行。"],
  [/columns (\[.*\]).*metadata/, "$1 不是商品设置，将成为元数据。"],
  [/codes that repeat.*: (\d+)/, "已略去 $1 个重复的券码。"],
  [/encoding (\S+) is a guess/, "编码 $1 是推测的。如果出现乱码，请在“读取选项”中指定编码。"],
  [/the sheet (.*) was read, and not (.*)/, "读取的是工作表 $1，未读取 $2。"],
  [/line (\d+).*row of units/, "第 $1 行被视为单位行，已略去。"],
  [/lines? (?:from )?(\d+).*totals or notes/, "从第 $1 行到末尾被视为合计或备注，已略去。"],
  [/line (\d+).*may be a note or a total/, "已读取第 $1 行，但它可能是备注或合计。"],
  [/(".*") looks like a heading, a total/, "$1 像是表头、合计或备注，请删除。如果它确实是券码，请单独放在一个文件中导入。"],
  [/it looks like a total/, "这一行像是合计，请删除。"],
];

/**
 * @param {string} english
 * @returns {string | undefined} Nothing if there is no translation.
 */
export function translateReason(english) {
  if (currentLanguage() === "en") {
    return english;
  }
  const [pattern, chinese] = REASONS.find(([it]) => it.test(english)) ?? [];
  return pattern && chinese && pattern.exec(english)?.[0].replace(pattern, chinese);
}
