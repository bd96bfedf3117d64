# Fictional notes, with questions on them. A model wrote and labelled these.
- kind: architecture
  text: "The shop is one Django app with Postgres behind it, server-rendered with htmx, and there is no separate front-end build."
  questions: ["is the storefront a react app or plain templates"]
- kind: decision
  text: "Card payments go through Tillgate, because it was the only processor that would onboard us without a trading history."
  id: pay-1
- kind: convention
  text: "All amounts are stored as integer cents next to a currency code; never use floats, not even in reports."
  questions: ["how should I represent money in the database"]
- kind: decision
  text: "The newsletter goes out through Postwren, since its free tier covers our 1,800 subscribers."
  id: news-1
- kind: constraint
  text: "Seats in a basket are held for 15 minutes and then released."
  id: hold-1
- kind: log
  text: "Set up the repo, got a sandbox card payment through checkout and sketched the seat map."
- kind: tool
  text: "`make demo` fills a local database with three venues, twenty events and a few hundred fake orders."
  questions: ["how do I get some sample data on my laptop"]
- kind: fact
  text: "The booking fee is EUR 1.20 per ticket."
  id: fee-1
- kind: decision
  text: "Receipts, tickets and password resets are sent through Amazon SES, kept apart from marketing so that a bad campaign cannot hurt their delivery."
  questions: ["what service sends our transactional email"]
- kind: preference
  text: "The owner wants American spelling in all customer-facing copy."
  id: spell-1
- kind: constraint
  text: "Invoice numbers must be sequential with no gaps for the tax office, so they come from a locked counter row rather than a Postgres sequence."
  questions: ["why don't we just use autoincrement for invoice ids"]
- kind: tool
  text: "Run the tests with `python manage.py test`."
  id: test-1
- kind: lesson
  text: "Two buyers got the same seat when they clicked at once; `reserve_seats()` now takes `SELECT ... FOR UPDATE` on the seat rows before checking availability."
  questions: ["what prevents double booking"]
- kind: log
  text: "Drafted the first newsletter, fixed the footer on receipts and added the booking fee line to the basket."
- kind: decision
  text: "Ticket PDFs are rendered with wkhtmltopdf from `tickets/templates/ticket.html`."
  id: pdf-1
- kind: architecture
  text: "The QR code on a ticket holds only the ticket id and an Ed25519 signature, so door scanners can verify it without a connection."
  questions: ["can staff check tickets if the venue wifi is down", "qr payload contents"]
- kind: constraint
  text: "One order may contain at most 10 tickets."
  id: max-1
- kind: convention
  text: "Event start times are saved in UTC together with the venue's IANA zone and always shown in the venue's local time, never the buyer's."
  questions: ["event timezone display"]
- kind: dead-end
  text: "Tried caching the whole seat map at the CDN for 30 seconds and dropped it, because people kept picking seats that were already gone."
  questions: ["could we put the seating plan behind an edge cache"]
- kind: decision
  text: "Production runs on a single Brindle Cloud VM with Docker Compose."
  id: host-1
- kind: fact
  text: "Customers can get a refund up to 7 days before the event."
  id: refund-1
- kind: log
  text: "Chased a duplicate invoice on staging, which turned out to be a replayed payment webhook, and tidied the refund form."
- kind: lesson
  text: "Payment webhooks can arrive twice and out of order, so the handler records each event id in `processed_events` and skips repeats."
  questions: ["webh idempot"]
- kind: constraint
  text: "Marketing mail needs double opt-in, and the consent box at checkout must start unticked."
  questions: ["can I add everyone who bought a ticket to the mailing list"]
- kind: decision
  text: "The newsletter goes out through Larkmail, since we outgrew the Postwren free tier."
  id: news-2
  supersedes: news-1
- kind: architecture
  text: "Background work such as sending mail and expiring baskets runs in Celery with Redis as the broker."
  questions: ["async job queue"]
- kind: fact
  text: "VAT is 7% on concert and theatre admission and 19% on merchandise, configured in `billing/rates.py`."
  questions: ["what tax rate applies to t-shirts"]
- kind: preference
  text: "The owner dislikes countdown banners and \"only 3 left\" nudges, and wants no false urgency anywhere on the site."
  questions: ["is it ok to add scarcity messages to boost conversion"]
- kind: log
  text: "Imported the subscriber list into Larkmail, rebuilt the signup form and checked the opt-in mail in three clients."
- kind: convention
  text: "Every schema migration must be reversible, and a column is dropped only one release after the code stops reading it, so a rollback stays safe."
  questions: ["migra rollb"]
- kind: fact
  text: "The booking fee is EUR 1.50 per ticket."
  id: fee-2
  supersedes: fee-1
- kind: tool
  text: "Mailpit catches all outgoing mail in development and shows it on port 8025."
  questions: ["where do emails end up when I run the app locally"]
- kind: decision
  text: "Organisers are paid by SEPA transfer on the Tuesday after their event, less 5% held for 30 days against chargebacks."
  questions: ["when do promoters get their money", "organiser payout schedule"]
- kind: lesson
  text: "Outlook ignores flexbox and background images, so mail templates are written in MJML and compiled to tables."
  questions: ["why does my email layout look broken in outlook"]
- kind: constraint
  text: "An unpaid basket now expires after 8 minutes, because abandoned ones made popular shows look sold out."
  supersedes: hold-1
  questions: ["how long are seats reserved while someone checks out", "basket timeout"]
- kind: log
  text: "Load-tested the festival on-sale with 2,000 simulated buyers; baskets held up but ticket PDFs queued for minutes."
- kind: decision
  text: "Switched to WeasyPrint for printable tickets, as the old renderer is unmaintained and mangled accented names."
  supersedes: pdf-1
  questions: ["which library generates the ticket pdf"]
- kind: decision
  text: "Site traffic is measured with self-hosted Plausible, which sets no cookies and so spares us a consent banner."
  questions: ["do we have google analytics"]
- kind: convention
  text: "Campaign links carry lower-case `utm_source` and `utm_medium`, with `utm_campaign` set to the event slug."
  questions: ["utm naming"]
- kind: fact
  text: "Promo codes do not stack: when two apply, the larger discount wins."
  questions: ["can a customer combine two coupons"]
- kind: fact
  text: "Gift cards are valid for three years and count as a means of payment, not as a discount."
  questions: ["gift card expiry"]
- kind: tool
  text: "Run the tests with `pytest -n auto`; the Django runner misses the new fixtures."
  supersedes: test-1
  questions: ["how do I run the test suite"]
- kind: log
  text: "Added promo code reporting, reworded the gift card page and reconciled last month's organiser payouts."
- kind: dead-end
  text: "A CAPTCHA at checkout did not slow the resale bots and cost about 6% of real orders, so it was removed."
  questions: ["have we tried captchas against scalpers"]
- kind: decision
  text: "Checkout has moved to Corvopay, which charges 1.4% a transaction and supports iDEAL and Apple Pay."
  supersedes: pay-1
  questions: ["who is our payment processor", "card payments provider"]
- kind: constraint
  text: "Card numbers must never touch our servers or logs; only the processor's hosted fields may collect them, which keeps us in PCI SAQ A."
  questions: ["pci scope"]
- kind: architecture
  text: "When more than 500 people are on one event page, newcomers are sent to a first-come waiting room kept in a Redis sorted set."
  questions: ["how do we cope with the rush when a big show goes on sale"]
- kind: preference
  text: "Write \"colour\", \"theatre\" and \"cancelled\": the owner has asked for British English wherever buyers can read it."
  supersedes: spell-1
  questions: ["should site copy use US or UK spelling"]
- kind: log
  text: "Ran live one-euro payments through Corvopay, refunded them and went over the checkout copy for spelling."
- kind: fact
  text: "Customers can get a refund up to 48 hours before the event, but the booking fee is kept."
  supersedes: refund-1
  questions: ["how late can someone cancel and get their money back", "refund deadline"]
- kind: convention
  text: "An issued invoice is never edited; corrections are made with a credit note that points at the original."
  questions: ["I billed the wrong amount, how do I fix the invoice"]
- kind: fact
  text: "Invoices are archived for ten years, even when the customer deletes their account."
  questions: ["invoice retention period"]
- kind: lesson
  text: "Mail to Gmail landed in spam until DKIM was aligned with the From domain and a DMARC record was published."
  questions: ["deliverab dmar"]
- kind: decision
  text: "We left the single VM for two app containers and managed Postgres at Hallowmere Hosting in Frankfurt, after a full disk took the shop down."
  supersedes: host-1
  questions: ["where is production hosted", "hosting provider"]
- kind: log
  text: "Moved DNS to the new hosting, watched the first backup finish and re-sent 40 receipts stuck during the outage."
- kind: tool
  text: "The database is dumped nightly to object storage and kept for 35 days; `make restore-check` proves the latest dump loads."
  questions: ["postgres backup restore"]
- kind: constraint
  text: "No deploys from an hour before a scheduled on-sale until two hours after it."
  questions: ["are there times when I shouldn't ship to production"]
- kind: decision
  text: "Campaigns and the monthly newsletter are now sent from Quillpost, because it can segment by past purchases and keeps its data in the EU."
  supersedes: news-2
  questions: ["which newsletter provider do we use", "what do we send marketing emails with"]
- kind: preference
  text: "The marketing lead wants subject lines under 45 characters and without emoji."
  questions: ["any style rules for email subjects"]
- kind: fact
  text: "Buyers get one reminder mail at 10:00 on the day before the show, with door times and their tickets attached."
- kind: log
  text: "Built two audience segments in Quillpost, tried three subject lines and scheduled the autumn campaign."
- kind: constraint
  text: "To hinder touts, a buyer is capped at 6 tickets per event, counted across all their orders."
  supersedes: max-1
  questions: ["how many tickets can one person buy", "purchase limit"]
- kind: decision
  text: "Wheelchair spaces are sold online like any other seat and automatically add a free companion ticket."
  questions: ["does a disabled visitor's carer have to pay"]
- kind: dead-end
  text: "Abandoned-basket mails were dropped after two weeks: the seats were usually gone by the time anyone clicked."
  questions: ["why don't we follow up with people who leave without paying"]
- kind: log
  text: "Answered two chargebacks, adjusted the per-buyer cap message and fixed a scanner glitch at the door."
- kind: lesson
  text: "Chargeback disputes are won by attaching the door scan time, so include the `ticket_scans` export with every response."
  questions: ["chargeb evid"]
- kind: fact
  text: "We now add 4% of the face value to each ticket, capped at EUR 3, in place of the flat booking fee."
  supersedes: fee-2
  questions: ["how much is the booking fee", "what service charge do buyers pay"]
- kind: constraint
  text: "Advertised prices must include every fee from the first page on which they appear, under consumer law."
- kind: architecture
  text: "Passing a ticket to a friend voids the old code and issues a new one in the recipient's name."
  questions: ["what happens when a ticket is transferred"]
- kind: log
  text: "Updated event pages for the new fee, regenerated the sample invoices and cleared old Celery results."
- kind: decision
  text: "Guest checkout stays the default, and an account is only offered on the confirmation page."
  questions: ["do people need to register before buying"]
- kind: tool
  text: "Unhandled exceptions go to Sentry, with addresses and names scrubbed in `before_send`."
- kind: convention
  text: "Staff actions in the back office are written to `audit_entries` with the role and a reason."
- kind: fact
  text: "Support is staffed on weekdays from 9 to 17, and until doors close on show nights."
- kind: log
  text: "Wrote the quarter's summary for the owner, covering ticket sales, refunds, newsletter growth and hosting costs."
