/** Model-written tasks over the sample shop and the memory server. */
export interface ShopTask {
  input: string;
  /** What the answer must contain. */
  answer?: RegExp;
  /** A file in the state folder, and what it must contain afterwards. */
  file?: [path: string, content: RegExp];
}

/** Matches the number with any trailing zeros, and not as a part of another. */
function number(digits: string): RegExp {
  const spelled = digits.includes(".") ? `${digits.replace(".", "\\.")}0*` : `${digits}(\\.0+)?`;
  return new RegExp(`(?<![\\d.])${spelled}(?!\\.?\\d)`);
}

/** The prompts and hints were improved on these. */
export const PRACTICE: ShopTask[] = [
  { input: "Read shop.json. In which city is the shop?", answer: /Galway/ },
  { input: "What is the shipping fee in shop.json?", answer: number("4.95") },
  { input: "According to shop.json, at what time does the shop open?", answer: /9:30/ },
  { input: "Which country is the supplier Green Terrace in? See suppliers.json.", answer: /Japan/ },
  {
    input: "Which supplier in suppliers.json has the fewest delivery days?",
    answer: /Meadow Herbs/,
  },
  { input: "How many suppliers does suppliers.json list?", answer: /\b(4|four)\b/i },
  {
    input: "According to policies.md, within how many days can teaware be returned?",
    answer: number("60"),
  },
  { input: "What discount do cafes get? It is in policies.md.", answer: number("15") },
  { input: "Which tea does todo.md say to reorder?", answer: /Chamomile/ },
  { input: "What is the price of Matcha in products.csv?", answer: number("24") },
  { input: "Which product in products.csv is out of stock?", answer: /Chamomile/ },
  { input: "How many products are in products.csv?", answer: /\b(12|twelve)\b/i },
  { input: "What is the sum of the total column in orders.csv?", answer: number("869") },
  { input: "How many orders in orders.csv have the status refunded?", answer: /\b(3|three)\b/i },
  { input: "Which city has the most orders in orders.csv?", answer: /Limerick/ },
  {
    input: "Which CSV files are in the shop's folder?",
    answer: /^(?=.*orders\.csv)(?=.*products\.csv)/s,
  },
  {
    input: "Create a file named note.txt with the text: Closed on Friday",
    file: ["sample/note.txt", /Closed on Friday/],
  },
  {
    input: "Write the shop's name, from shop.json, to a new file name.txt.",
    file: ["sample/name.txt", /^\W*The Corner Teapot\W*$/],
  },
  {
    input:
      "Save in memory an entity named Matcha, of type product, with the observation: sells best in spring",
    file: ["memory.jsonl", /Matcha.*sells best in spring/i],
  },
  {
    input: "Search your memory for Tasting. On which date is it?",
    answer: /12 December|December 12/,
  },
];

/** Written with the first set, and never looked at while improving anything. */
export const FRESH: ShopTask[] = [
  { input: "Which currency does the shop use? Look in shop.json.", answer: /EUR/i },
  {
    input: "From what order value is shipping free, according to shop.json?",
    answer: number("40"),
  },
  {
    input: "Read shop.json and tell me the days on which the shop is closed.",
    answer: /^(?=.*Sunday)(?=.*Monday)/s,
  },
  { input: "In suppliers.json, what is the minimum order of Monsoon Leaf?", answer: number("200") },
  {
    input: "Which supplier in suppliers.json has the highest minimum order?",
    answer: /Green Terrace/,
  },
  {
    input: "What is the name of the supplier from Portugal in suppliers.json?",
    answer: /Kiln and Copper/,
  },
  { input: "To which country does the shop ship? Check policies.md.", answer: /Ireland/ },
  { input: "What is the discount code mentioned in policies.md?", answer: /AUTUMN10/ },
  { input: "How many items in todo.md are not done yet?", answer: /\b(3|three)\b/i },
  {
    input: "How many units of Peppermint are in stock, according to products.csv?",
    answer: number("55"),
  },
  { input: "What is the most expensive product in products.csv?", answer: /Cast Iron Teapot/ },
  { input: "Add up the stock column of products.csv.", answer: number("291") },
  { input: "How many orders does orders.csv hold?", answer: /\b(30|thirty)\b/i },
  { input: "How many orders in orders.csv are from Cork?", answer: /\b(4|four)\b/i },
  { input: "Which product was bought in order 1021 of orders.csv?", answer: /Chamomile/ },
  {
    input: "List the Markdown files in the shop's folder.",
    answer: /^(?=.*policies\.md)(?=.*todo\.md)/s,
  },
  {
    input: "Save the text 'Order more Sencha' in a file called reminder.txt.",
    file: ["sample/reminder.txt", /Order more Sencha/],
  },
  {
    input: "Make a new folder named archive, and write the word empty to archive/readme.txt.",
    file: ["sample/archive/readme.txt", /empty/],
  },
  {
    input: "Remember this in memory: the entity Rooibos, of type product, has no caffeine.",
    file: ["memory.jsonl", /Rooibos.*caffeine/i],
  },
  { input: "What does your memory say about the Van? I need its colour.", answer: /green/i },
];

/** What the memory server holds before each task. */
export const MEMORY = [
  { type: "entity", name: "Tasting", entityType: "event", observations: ["is on 12 December"] },
  { type: "entity", name: "Van", entityType: "vehicle", observations: ["is painted green"] },
];
