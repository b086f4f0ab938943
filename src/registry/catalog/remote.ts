/**
 * Hosted servers, one a line: name | title | category | description | keywords | URL | traits.
 * A `*` after the name marks a widely used product, which wins a tie. The traits are the ways to authenticate, the
 * preferred one first, then `client` (OAuth needs a pre-registered client), `unsure` (the sources disagree on whether
 * a login is needed) and `sse`. docs/search.md says where the facts come from.
 */
export const REMOTE: string = `
adobe-creativity | Adobe for creativity | design | Edit photos and create designs with Adobe's creative apps | photoshop, creative cloud, image editing, adobe express, firefly, lightroom, illustrator, remove background, retouch photos | https://adobe-creativity.adobe.io/mcp | oauth
adobe-experience-manager | Adobe Experience Manager | content | Manage pages, content fragments and assets in Adobe's enterprise CMS | aem, cms, digital assets, dam, content management | https://mcp.adobeaemcloud.com/adobe/mcp/aem | oauth
ahrefs* | Ahrefs | marketing | Research keywords, backlinks and search rankings of any site | seo, backlinks, keyword research, rankings, search engine optimization, serp, domain rating | https://api.ahrefs.com/mcp/mcp | oauth
airops | AirOps | marketing | Plan content and track how a brand shows up in AI search | content marketing, seo, ai search visibility, aeo, brand visibility | https://app.airops.com/mcp | oauth
airtable* | Airtable | database | Read and write the records and tables of Airtable bases | bases, tables, records, spreadsheet, rows, no code database, sheets | https://mcp.airtable.com/mcp | oauth
alltrails | AllTrails | travel | Find hiking, running and cycling trails, with reviews | hiking, trails, outdoors, walks, hikes, nature, parks | https://www.alltrails.com/mcp | none
alpha-vantage* | Alpha Vantage | finance | Look up stock quotes, exchange rates and technical indicators | stock prices, forex, market data, share price, ticker, currency conversion, commodities, equities | https://mcp.alphavantage.co/mcp | header:apikey
alphaxiv | alphaXiv | research | Search and read arXiv papers | arxiv, academic papers, preprints, scientific papers, machine learning research | https://api.alphaxiv.org/mcp/v1 | oauth
amplitude* | Amplitude | analytics | Query user behaviour charts, cohorts and experiments of a product | product analytics, funnels, retention, experiments, user analytics, churn, engagement | https://mcp.amplitude.com/mcp | oauth
apify* | Apify | search | Run ready-made scrapers that extract data from websites and social networks | web scraping, crawl, actors, data extraction, scraper, crawler, instagram, tiktok | https://mcp.apify.com | oauth bearer
apollo-graphos | Apollo GraphOS | developer-tools | Search Apollo's GraphQL documentation and connector specifications | graphql, federation, schema, apollo docs, supergraph, apollo graphql | https://mcp.apollographql.com | none
apollo-io* | Apollo.io | sales | Find and enrich sales prospects, and add them to sequences | prospecting, leads, contact enrichment, outbound, lead generation, find email addresses, cold email | https://mcp.apollo.io/mcp | oauth
asana* | Asana | project-management | Create, assign and track tasks and projects | tasks, projects, goals, to-do, work management, deadlines, task management | https://mcp.asana.com/v2/mcp | oauth client
ashby | Ashby | hr | Search candidates, jobs and interviews in the hiring pipeline | recruiting, applicant tracking, candidates, hiring, ats, applicants, job postings | https://mcp.ashbyhq.com/mcp/v1 | oauth
astro-docs | Astro Docs | documentation | Search the documentation of the Astro web framework | web framework, static site, frontend docs, astro | https://mcp.docs.astro.build/mcp | none
atlassian* | Atlassian | project-management | Search, create and update Jira issues and Confluence pages | jira, confluence, rovo, issues, bugs, tickets, wiki, jsm, jira service management, compass, sprints, backlog, epics, issue tracker | https://mcp.atlassian.com/v1/mcp/authv2 | oauth
attio | Attio | sales | Search and update the people, companies and deals of a CRM | crm, contacts, deals, sales pipeline, customer relationships | https://mcp.attio.com/mcp | oauth
autodesk-help | Autodesk Product Help | documentation | Search the help pages of Autodesk products | autocad, revit, cad docs, fusion, maya, inventor | https://developer.api.autodesk.com/knowledge/public/v1/mcp | none
aws-knowledge* | AWS Knowledge | documentation | Search AWS documentation, guidance and regional availability | amazon web services, aws docs, lambda, s3, cloudformation, aws, ec2, dynamodb, iam, cdk | https://knowledge-mcp.global.api.aws | none
aws-marketplace | AWS Marketplace | cloud | Find and compare software sold on AWS Marketplace | amazon web services, software listings, procurement, vendors, buy software | https://marketplace-mcp.us-east-1.api.aws/mcp | oauth
axiom | Axiom | observability | Query logs, traces and event data | logs, events, traces, monitoring, apl, log search | https://mcp.axiom.co/mcp | oauth
base44 | Base44 | developer-tools | Build and edit web apps from a description | app builder, no code, prototypes, vibe coding | https://app.base44.com/mcp | oauth
better-stack | Better Stack | observability | Check uptime monitors, incidents and logs | uptime, logs, incidents, status page, on-call, betteruptime, logtail, downtime, heartbeats | https://mcp.betterstack.com | oauth
biorender | BioRender | design | Find icons and templates for scientific figures | scientific figures, illustrations, biology icons, life science diagrams | https://mcp.services.biorender.com/mcp | oauth
bitly* | Bitly | marketing | Shorten links, make QR codes and count clicks | short links, url shortener, qr codes, shorten url, link tracking | https://api-ssl.bitly.com/v4/mcp | oauth
bitrise | Bitrise | developer-tools | Start and inspect builds of mobile apps | mobile ci, ios builds, android builds, continuous integration, ci cd, app releases | https://mcp.bitrise.io | bearer
blockscout | Blockscout | finance | Look up addresses, tokens and transactions on EVM blockchains | blockchain explorer, ethereum, wallets, web3, crypto wallet balance, nft, onchain | https://mcp.blockscout.com/mcp | none
box* | Box | files | Search, read and organise the files of a Box account | files, cloud storage, documents, sharing, folders, upload, enterprise content | https://mcp.box.com | oauth client
braintrust | Braintrust | ai | Inspect evaluations, datasets and logs of LLM apps | llm evals, prompts, experiments, evaluate models, llm observability | https://api.braintrust.dev/mcp | oauth
brex | Brex | finance | Review company card transactions, expenses and budgets | expenses, corporate cards, spend, receipts, reimbursements, expense reports | https://api.brex.com/mcp | oauth
buildkite | Buildkite | developer-tools | Inspect CI pipelines, builds, job logs and test runs | ci, continuous integration, builds, pipelines, ci cd | https://mcp.buildkite.com/mcp | oauth
calendly* | Calendly | productivity | Share booking links and manage scheduled appointments | schedule meeting, booking links, availability, appointments, scheduling, book a call | https://mcp.calendly.com | oauth
canva* | Canva | design | Create and export designs, slide decks and social media graphics | graphic design, presentations, slides, posters, logo, flyer, banner, thumbnail | https://mcp.canva.com/mcp | oauth
cdata | CData Connect AI | database | Query hundreds of business applications with SQL | data connectors, sql, enterprise data, odbc, data virtualization | https://mcp.cloud.cdata.com/mcp | oauth
circleback | Circleback | meetings | Search the notes and transcripts of meetings | meeting notes, meeting transcripts, action items, meeting summary | https://app.circleback.ai/api/mcp | oauth
circleci* | CircleCI | developer-tools | Find out why builds and tests fail, and run pipelines | ci, continuous integration, builds, pipelines, failed tests, ci cd, flaky tests | https://mcp.circleci.com/v1/mcp | oauth
clarify | Clarify | sales | Query and update a CRM that fills itself in | crm, contacts, deals, customer relationships | https://api.clarify.ai/mcp | oauth
clay | Clay | sales | Research and enrich people and companies for outreach | prospecting, leads, contact enrichment, lead generation, data enrichment | https://api.clay.com/v3/mcp | oauth
clerk | Clerk | documentation | Get code snippets for adding Clerk sign-in to an app | authentication, sign in, sdk snippets, user management, login | https://mcp.clerk.com/mcp | none
clickup* | ClickUp | project-management | Manage tasks, docs and time tracking in a workspace | tasks, projects, sprints, to-do, task management, timesheets | https://mcp.clickup.com/mcp | oauth
close | Close | sales | Work with the leads, calls and opportunities of Close CRM | crm, leads, deals, sales pipeline, close.com, closeio | https://mcp.close.com/mcp | oauth bearer client
cloudflare* | Cloudflare | cloud | Manage DNS records, Workers, storage and security across a Cloudflare account | dns, cdn, workers, r2, zones, firewall, waf, ddos, cache purge, cloudflare pages, deploy | https://mcp.cloudflare.com/mcp | oauth bearer
cloudflare-ai-gateway | Cloudflare AI Gateway | ai | Search the prompts and responses logged by AI Gateway | llm logs, prompts, usage | https://ai-gateway.mcp.cloudflare.com/mcp | oauth
cloudflare-audit-logs | Cloudflare Audit Logs | security | See who changed what in a Cloudflare account | audit trail, account changes, compliance | https://auditlogs.mcp.cloudflare.com/mcp | oauth
cloudflare-bindings | Cloudflare Workers Bindings | cloud | Create and query the databases, buckets and namespaces of Workers | workers, kv, r2, d1, serverless, hyperdrive, durable objects | https://bindings.mcp.cloudflare.com/mcp | oauth
cloudflare-browser | Cloudflare Browser Rendering | automation | Load web pages in a hosted browser, as Markdown or screenshots | screenshots, headless browser, page to markdown, scraping | https://browser.mcp.cloudflare.com/mcp | oauth
cloudflare-builds | Cloudflare Workers Builds | cloud | Inspect the builds of Cloudflare Workers | workers, build logs, deployments | https://builds.mcp.cloudflare.com/mcp | oauth
cloudflare-containers | Cloudflare Containers | cloud | Run code and commands in a temporary sandbox | sandbox, run code, container, execute code, code interpreter | https://containers.mcp.cloudflare.com/mcp | oauth
cloudflare-dns-analytics | Cloudflare DNS Analytics | observability | Report on the DNS traffic and settings of zones | dns, query reports, zones | https://dns-analytics.mcp.cloudflare.com/mcp | oauth
cloudflare-docs | Cloudflare Docs | documentation | Search Cloudflare's developer documentation | workers docs, cdn docs, reference | https://docs.mcp.cloudflare.com/mcp | none
cloudflare-observability | Cloudflare Observability | observability | Query the logs and errors of Cloudflare Workers | workers logs, metrics, debugging | https://observability.mcp.cloudflare.com/mcp | oauth
cloudflare-radar | Cloudflare Radar | observability | Explore global internet traffic, attacks and outages | internet traffic, outages, url scan, bgp, domain rankings | https://radar.mcp.cloudflare.com/mcp | oauth
cloudinary* | Cloudinary | content | Upload, search, resize and transform images and videos | images, video, media library, transformations, media assets, image optimization, photos, dam | https://asset-management.mcp.cloudinary.com/mcp | oauth
common-room | Common Room | sales | Research accounts and contacts by their buying signals | buyer signals, prospecting, account research, community, intent data | https://mcp.commonroom.io/mcp | oauth
consensus* | Consensus | research | Find what peer-reviewed research says about a question | academic papers, scientific literature, studies, evidence, literature review, medical research | https://mcp.consensus.app/mcp | oauth
contentsquare | Contentsquare | analytics | Analyse how visitors move through and convert on a site | web analytics, user journeys, conversion, heatmaps, hotjar, heap | https://api.contentsquare.com/mcp | oauth
context7* | Context7 | documentation | Fetch current, version-specific documentation and examples for any code library | library docs, api reference, code examples, upstash, framework docs, package docs, sdk docs, programming documentation | https://mcp.context7.com/mcp | none bearer
coupler | Coupler.io | analytics | Query business data gathered from many apps | data integration, etl, reports, data pipelines, dataflows | https://mcp.coupler.io/mcp | oauth
craft | Craft | productivity | Read and write Craft documents and daily notes | notes, documents, writing | https://mcp.craft.do/my/mcp | oauth
crossbeam | Crossbeam | sales | Find the customers and prospects shared with partners | partners, account mapping, co-selling, partnerships, ecosystem | https://mcp.crossbeam.com | oauth
crypto-com* | Crypto.com | finance | Get live cryptocurrency prices, charts and order books | crypto prices, bitcoin, market data, btc, ethereum price, coins, exchange | https://mcp.crypto.com/market-data/mcp | none
customer-io | Customer.io | marketing | Manage customer segments and messaging campaigns | email marketing, campaigns, segments, lifecycle messaging, marketing automation, push notifications | https://mcp.customer.io/mcp | oauth
datadog* | Datadog | observability | Query logs, metrics, traces, monitors and incidents | logs, metrics, apm, monitoring, dashboards, infrastructure monitoring, alerts, latency, servers | https://mcp.datadoghq.com/v1/mcp | oauth
day-ai | Day AI | sales | Query a CRM built from meetings and email | crm, contacts, deals | https://day.ai/api/mcp | oauth
deepwiki* | DeepWiki | documentation | Read generated docs of public GitHub repositories and ask about their code | repository docs, explain codebase, cognition, devin, understand a repo | https://mcp.deepwiki.com/mcp | none
devrev | DevRev | project-management | Search and update product issues and customer tickets | issues, tickets, support, product work | https://api.devrev.ai/mcp/v1 | oauth
dice* | Dice | hr | Search technology job listings | job search, tech jobs, careers, find a job, vacancies, openings, employment | https://mcp.dice.com/mcp | none
digits | Digits | finance | Query the books and financial reports of a business | accounting, bookkeeping, financial statements, profit and loss, balance sheet | https://api.digits.com/mcp | oauth
docker-docs | Docker Docs | documentation | Search Docker's documentation | containers, dockerfile, compose, docker | https://mcp-docs.docker.com/mcp | none
docuseal | DocuSeal | productivity | Send documents for signature with an open-source service | e-signature, sign contracts, pdf forms, esign, signing | https://docuseal.com/mcp | oauth
docusign* | Docusign | productivity | Send agreements for signature and track them | e-signature, sign contracts, envelopes, agreements, esign, signing, electronic signature, nda | https://mcp.docusign.com/mcp | oauth
dodo-payments | Dodo Payments | payments | Manage the payments, subscriptions and customers of digital products | card payments, merchant of record, subscriptions, billing | https://mcp.dodopayments.com/sse | bearer sse
dovetail | Dovetail | support | Search customer interviews and research insights | user research, interviews, customer feedback, ux research, qualitative | https://dovetail.com/api/mcp | oauth
dropbox* | Dropbox | files | Search, read, upload and share files in Dropbox | files, cloud storage, folders, sharing, backup, sync | https://mcp.dropbox.com/mcp | oauth
egnyte | Egnyte | files | Search and ask about company files | files, cloud storage, documents, file server | https://mcp-server.egnyte.com/mcp | oauth bearer
embrace | Embrace | observability | Investigate crashes and slow screens of mobile apps | mobile monitoring, crashes, app performance, ios, android, rum | https://mcp.embrace.io/mcp | oauth
enterpret | Enterpret | support | Ask what customers say across feedback channels | customer feedback, voice of customer, themes, sentiment, feature requests, nps | https://wisdom-api.enterpret.com/server/mcp | oauth
exa* | Exa | search | Search the web and get clean page contents | web search, research, code search, internet search, search engine, find online | https://mcp.exa.ai/mcp | none unsure
excalidraw* | Excalidraw | design | Draw diagrams in a hand-drawn style | diagrams, sketches, whiteboard, flowcharts, drawing, architecture diagram, wireframes | https://mcp.excalidraw.com/mcp | none
factset | FactSet | finance | Query company fundamentals, estimates and prices | stocks, fundamentals, market data, equities, financial data | https://mcp.factset.com/content/v1 | oauth
fathom | Fathom | meetings | Get the summaries and transcripts of recorded calls | meeting notes, meeting transcripts, call recordings, notetaker, meeting summary | https://api.fathom.ai/mcp | oauth
fellow | Fellow | meetings | Find the agendas, notes and action items of meetings | meeting notes, meeting transcripts, agendas, action items, one on ones | https://fellow.app/mcp | oauth
ferryhopper | Ferryhopper | travel | Find ferry routes, timetables and fares | ferries, islands, boat tickets, greece, sailings | https://mcp.ferryhopper.com/mcp | none
figma* | Figma | design | Read designs, components and variables, and turn frames into code | ui design, mockups, design to code, figjam, prototypes, ux, wireframes, design system | https://mcp.figma.com/mcp | oauth client
find-a-domain | Find-A-Domain | cloud | Check whether a domain name is free, and who owns it | domain names, domain availability, whois, register domain | https://api.findadomain.dev/mcp | none
fireflies* | Fireflies.ai | meetings | Search the transcripts and summaries of recorded meetings | meeting notes, meeting transcripts, notetaker, transcribe, call recordings | https://api.fireflies.ai/mcp | oauth
g2 | G2 | marketing | Read software reviews and see who researches a product | software reviews, buyer intent, ratings, compare software | https://mcp.g2.com/mcp | oauth
gamma* | Gamma | design | Generate slide decks, documents and pages from a prompt | presentations, slides, pitch deck, powerpoint, slideshow | https://mcp.gamma.app/mcp | oauth
github* | GitHub | developer-tools | Work with repositories, issues, pull requests and workflow runs | git, repositories, pull requests, issues, code review, github actions, gh, pr, source code, commits, version control, dependabot, gists | https://api.githubcopilot.com/mcp/ | oauth bearer client
gitlab* | GitLab | developer-tools | Work with projects, merge requests, issues and pipelines | git, repositories, merge requests, issues, ci pipelines, mr, source code, version control, devops | https://gitlab.com/api/v4/mcp | oauth
gitmcp | GitMCP | documentation | Read the documentation and code of any public GitHub project | repository docs, readme, open source | https://gitmcp.io/docs | none
globalping | Globalping | observability | Run ping, traceroute, DNS and HTTP checks from around the world | ping, traceroute, latency, network tests, mtr, network diagnostics | https://mcp.globalping.dev/sse | oauth sse
gmail* | Gmail | communication | Search and read email, and write drafts | email, inbox, drafts, google mail, google workspace, g suite, send email, reply, mailbox | https://gmailmcp.googleapis.com/mcp/v1 | oauth
godaddy* | GoDaddy | cloud | Find available domain names and get suggestions | domain names, domain availability, registrar, buy domain, register domain | https://api.godaddy.com/v1/domains/mcp | none
gong | Gong | sales | Ask about recorded sales conversations, accounts and deals | sales calls, call recordings, deal insights, revenue intelligence | https://mcp.gong.io/mcp | oauth client
google-bigquery* | Google BigQuery | database | Run SQL on the datasets and tables of BigQuery | gcp, google cloud, sql, data warehouse, bq, bigquery, analytics | https://bigquery.googleapis.com/mcp | oauth bearer
google-calendar* | Google Calendar | productivity | List, create and move calendar events, and find free time | gcal, events, schedule meeting, google workspace, g suite, agenda, invites, appointments, availability | https://calendarmcp.googleapis.com/mcp/v1 | oauth
google-compute-engine | Google Compute Engine | cloud | Create and manage virtual machines and disks on Google Cloud | gcp, google cloud, virtual machines, gce, vm, instances, servers | https://compute.googleapis.com/mcp | oauth
google-drive* | Google Drive | files | Search and read the files in Google Drive | gdrive, files, cloud storage, documents, google workspace, g suite, google docs, google sheets, google slides, spreadsheets, folders | https://drivemcp.googleapis.com/mcp/v1 | oauth
google-maps* | Google Maps Grounding Lite | search | Find places, routes and the weather | places, directions, routes, weather, maps, navigation, nearby restaurants, forecast, location, distance, geocoding | https://mapstools.googleapis.com/mcp | header:X-Goog-Api-Key
grafana* | Grafana Cloud | observability | Query dashboards, metrics and logs, and manage alerts | dashboards, metrics, logs, prometheus, loki, alerts, promql, tempo, monitoring | https://mcp.grafana.com/mcp | oauth
grafbase | Grafbase | developer-tools | Inspect federated GraphQL schemas | graphql, federation, api gateway | https://api.grafbase.com/mcp | oauth
grain | Grain | meetings | Search recorded meetings and their notes | meeting notes, meeting transcripts, call recordings | https://api.grain.com/_/mcp | oauth
granola* | Granola | meetings | Search your meeting notes and transcripts | meeting notes, meeting transcripts, notetaker, meeting summary | https://mcp.granola.ai/mcp | oauth
greptile | Greptile | developer-tools | Read and act on automated reviews of pull requests | code review, pull requests, codebase search | https://api.greptile.com/mcp | bearer
guru | Guru | productivity | Get answers from a company's verified knowledge | knowledge base, wiki, company search, internal docs, intranet | https://mcp.api.getguru.com/mcp | oauth
hex | Hex | analytics | Ask questions of data and find analysis notebooks | data notebooks, sql, data analysis, data science, jupyter | https://app.hex.tech/mcp | oauth
honeycomb | Honeycomb | observability | Query distributed traces and service level objectives | traces, opentelemetry, slo, monitoring, tracing, otel, latency | https://mcp.honeycomb.io/mcp | oauth
hubspot* | HubSpot | sales | Read and update the contacts, companies, deals and tickets of a CRM | crm, contacts, deals, leads, sales pipeline, customer relationships, inbound marketing | https://mcp.hubspot.com | oauth
hugging-face* | Hugging Face | ai | Search machine learning models, datasets, papers and demo apps | hf, models, datasets, spaces, machine learning, transformers, gradio, open source llm | https://huggingface.co/mcp | none bearer
ifttt | IFTTT | automation | Create and run automations between apps and devices | applets, smart home, workflows, connect apps, if this then that, home automation, iot, lights | https://ifttt.com/mcp | oauth
incident-io | incident.io | observability | Declare and follow incidents, and see who is on call | incidents, on-call, postmortems, outages, incident response | https://mcp.incident.io/mcp | oauth
instantdb | InstantDB | database | Manage the apps, schemas and permissions of a realtime backend | realtime database, backend, schema, instant | https://mcp.instantdb.com/mcp | oauth
intercom* | Intercom | support | Search customer conversations and contacts | customer support, helpdesk, conversations, live chat, support tickets, fin, customer service | https://mcp.intercom.com/mcp | oauth
jam | Jam | developer-tools | Read bug recordings with their console and network logs | bug reports, screen recordings, console logs, debugging, jam.dev | https://mcp.jam.dev/mcp | oauth
javadocs | Javadocs.dev | documentation | Read the Javadoc of any artifact on Maven Central | java, maven, api reference, scala, javadoc, kotlin, jvm | https://www.javadocs.dev/mcp | none
kernel | Kernel | automation | Start and drive browsers in the cloud | cloud browser, browser automation, headless chrome | https://mcp.onkernel.com/mcp | oauth
kiwi* | Kiwi.com | travel | Search flights and get booking links | flights, airfare, plane tickets, airlines, cheap flights, fly, trip | https://mcp.kiwi.com | none
klaviyo* | Klaviyo | marketing | Manage email and SMS campaigns, flows and profiles for shops | email marketing, campaigns, newsletter, segments, marketing automation, abandoned cart | https://mcp.klaviyo.com/mcp | oauth
krisp | Krisp | meetings | Search the transcripts and action items of calls | meeting notes, meeting transcripts, action items | https://mcp.krisp.ai/mcp | oauth
lastminute | lastminute.com | travel | Search flights, hotels and holiday packages | flights, hotels, holidays, vacation, trip | https://mcp.lastminute.com/mcp | none
lilt* | LILT | content | Translate text and files, by machine or with human review | translation, localization, languages, translator, i18n, spanish, french, german | https://mcp.lilt.com/mcp | oauth
linear* | Linear | project-management | Find, create and update issues, projects and cycles | issues, bugs, tickets, sprints, roadmap, issue tracker, backlog, triage, bug tracker | https://mcp.linear.app/mcp | oauth bearer
lucid* | Lucid | design | Create, find and share diagrams | lucidchart, diagrams, flowcharts, whiteboard, lucidspark, org chart, uml, process map, mind map | https://mcp.lucid.app/mcp | oauth
lumin | Lumin | productivity | Manage PDFs and send them for signature | pdf, e-signature, documents | https://mcp.luminpdf.com/mcp | oauth
lusha | Lusha | sales | Find the phone numbers and email addresses of business contacts | prospecting, leads, b2b contacts, contact enrichment | https://mcp.lusha.com/ | oauth
magic-patterns | Magic Patterns | design | Generate and refine interface prototypes | ui design, prototypes, components, mockups | https://mcp.magicpatterns.com/mcp | oauth
mailerlite* | MailerLite | marketing | Manage subscribers and send newsletter campaigns | email marketing, newsletter, subscribers, mailing list | https://mcp.mailerlite.com/mcp | oauth
make | Make | automation | Run and manage automation scenarios | integromat, scenarios, workflows, connect apps, no code, make.com, workflow automation | https://mcp.make.com | oauth
mem | Mem | productivity | Save and search personal notes | notes, personal knowledge, collections, second brain | https://mcp.mem.ai/mcp | oauth
mercado-libre | Mercado Libre | commerce | Search Mercado Libre's developer documentation for sellers | marketplace, ecommerce, latin america, meli, mercado livre | https://mcp.mercadolibre.com/mcp | bearer
mercado-pago | Mercado Pago | payments | Get help with integrating Mercado Pago payments | card payments, pix, latin america, checkout, brazil, argentina | https://mcp.mercadopago.com/mcp | bearer
mercury | Mercury | finance | Read the balances and transactions of business bank accounts | business banking, transactions, balances, bank statements | https://mcp.mercury.com/mcp | oauth
metaview | Metaview | hr | Search the notes of job interviews | recruiting, interview notes, hiring, candidates | https://mcp.metaview.ai/mcp | oauth
microsoft-foundry | Microsoft Foundry | ai | Deploy and evaluate models and agents on Azure | azure ai, models, agents, evaluations, azure openai | https://mcp.ai.azure.com | oauth
microsoft-learn* | Microsoft Learn | documentation | Search Microsoft's documentation and code samples | microsoft docs, azure docs, dotnet, c#, msdn, .net, csharp, powershell, windows | https://learn.microsoft.com/api/mcp | none
microsoft-sentinel | Microsoft Sentinel | security | Query security data and investigate threats | siem, threat hunting, security logs, azure, kql, soc, defender | https://sentinel.microsoft.com/mcp/data-exploration | oauth
miro* | Miro | design | Read and create boards and diagrams | whiteboard, diagrams, sticky notes, brainstorm, mind map, flowcharts, workshop, retrospective | https://mcp.miro.com/ | oauth
mixpanel* | Mixpanel | analytics | Query the events, funnels and retention of a product | product analytics, funnels, retention, events, user analytics, cohorts | https://mcp.mixpanel.com/mcp | oauth
monday* | monday.com | project-management | Manage the boards, items and updates of a workspace | boards, tasks, projects, kanban, work management | https://mcp.monday.com/mcp | oauth bearer
moodys | Moody's | finance | Look up credit ratings and research on companies | credit ratings, credit risk, research, bonds | https://api.moodys.com/genai-ready-data/m1/mcp | oauth
morningstar* | Morningstar | finance | Research stocks, funds and analyst ratings | stocks, funds, investment research, market data, etf, mutual funds, portfolio, investing | https://mcp.morningstar.com/mcp | oauth
motherduck | MotherDuck | database | Run SQL on DuckDB databases in the cloud | duckdb, sql, data warehouse, analytics | https://api.motherduck.com/mcp | oauth
mux | Mux | content | Upload, stream and measure video | video streaming, live streams, playback, video hosting, encoding | https://mcp.mux.com | oauth
neon* | Neon | database | Create Postgres databases and branches, and run SQL | postgres, sql, serverless database, branches, postgresql, migrations | https://mcp.neon.tech/mcp | oauth
netlify* | Netlify | cloud | Create, deploy and configure web projects | deploy, hosting, static site, website, publish site, jamstack, frontend | https://netlify-mcp.netlify.app/mcp | oauth
new-relic* | New Relic | observability | Query application performance data and alerts | apm, monitoring, logs, nrql, traces, errors | https://mcp.newrelic.com/mcp/ | header:api-key
notion* | Notion | productivity | Search, create and edit the pages and databases of a workspace | notes, wiki, pages, documents, knowledge base, note taking, docs, team wiki | https://mcp.notion.com/mcp | oauth
omni | Omni Analytics | analytics | Ask questions of governed business data | business intelligence, bi, semantic model | https://callbacks.omniapp.co/callback/mcp | oauth
open-targets | Open Targets | research | Explore the links between genes, diseases and drugs | drug discovery, genes, diseases, genetics, pharma, biomedical | https://mcp.platform.opentargets.org/mcp | none
openzeppelin-solidity | OpenZeppelin Solidity Contracts | developer-tools | Generate secure token and governance contracts | smart contracts, ethereum, erc20, web3, solidity, nft, erc721, blockchain | https://mcp.openzeppelin.com/contracts/solidity/mcp | none
otter* | Otter.ai | meetings | Search the transcripts of meetings | meeting notes, meeting transcripts, transcription, speech to text, transcribe | https://mcp.otter.ai/mcp | oauth
outreach | Outreach | sales | Work with prospects, sequences and deals | sales engagement, sequences, outbound, cold email | https://api.outreach.io/mcp/ | oauth
pagerduty* | PagerDuty | observability | Manage incidents, on-call schedules and services | on-call, incidents, alerts, escalation, paging, incident response | https://mcp.pagerduty.com/mcp | oauth
parallel-search | Parallel Search | search | Search the web and get excerpts made for models | web search, research, page excerpts, parallel.ai | https://search-mcp.parallel.ai/mcp | oauth
paypal* | PayPal | payments | Create invoices and orders, and handle refunds and disputes | card payments, invoices, refunds, orders, checkout, send money, get paid | https://mcp.paypal.com/mcp | oauth bearer
pendo | Pendo | analytics | Query how visitors and accounts use a product | product analytics, feature adoption, guides, nps, onboarding | https://app.pendo.io/mcp/v0/shttp | oauth
pitchbook | PitchBook | finance | Research private companies, investors and deals | venture capital, private equity, funding rounds, startups, vc, valuations, m&a | https://premium.mcp.pitchbook.com/mcp | oauth
plaid | Plaid | payments | Diagnose a Plaid integration and read its usage | bank connections, open banking, fintech, link bank accounts | https://api.dashboard.plaid.com/mcp/sse | oauth client sse
planetscale* | PlanetScale | database | Inspect databases, schemas and slow queries | mysql, postgres, sql, vitess, postgresql | https://mcp.pscale.dev/mcp/planetscale | oauth
polar-signals | Polar Signals | observability | Analyse the CPU and memory profiles of running software | profiling, cpu, performance, flame graph, parca | https://api.polarsignals.com/api/mcp/ | bearer
port | Port | developer-tools | Query a software catalog and run self-service actions | developer portal, service catalog, scorecards, idp, platform engineering | https://mcp.port.io/v1 | oauth
posthog* | PostHog | analytics | Query product analytics, and manage flags and experiments | product analytics, feature flags, funnels, experiments, session replay, ab testing, user analytics | https://mcp.posthog.com/mcp | oauth bearer
postman* | Postman | developer-tools | Manage and run API collections, specs and mocks | api testing, collections, rest, openapi, http requests, swagger | https://mcp.postman.com/minimal | oauth bearer
power-bi* | Microsoft Power BI | analytics | Ask questions of Power BI semantic models | business intelligence, bi, dax, fabric, dashboards, reports | https://api.fabric.microsoft.com/v1/mcp/powerbi | oauth
prisma | Prisma Postgres | database | Create and query Prisma Postgres databases | postgres, sql, orm, migrations, postgresql | https://mcp.prisma.io/mcp | oauth bearer
process-street | Process Street | project-management | Run checklists and recurring procedures | checklists, workflows, procedures, sop, onboarding | https://mcp.process.st | oauth
pulumi | Pulumi | cloud | Inspect cloud stacks and resources, and plan changes | infrastructure as code, iac, stacks, provisioning, devops | https://mcp.ai.pulumi.com/mcp | oauth
pylon | Pylon | support | Search and update the support issues of business customers | customer support, helpdesk, tickets, customer service | https://mcp.usepylon.com/ | oauth
quartr | Quartr | finance | Read earnings call transcripts and company reports | earnings calls, filings, investor relations, sec filings, 10-k, annual reports | https://mcp.quartr.com/mcp | oauth
quo | Quo | communication | Send texts and read call transcripts of a business phone | openphone, business phone, sms, text messages, calls, voicemail | https://mcp.quo.com/mcp | oauth
railway* | Railway | cloud | Deploy and manage apps and databases | deploy, hosting, services, paas, backend hosting | https://mcp.railway.com | oauth
ramp* | Ramp | finance | Analyse company spending, cards and bills | expenses, corporate cards, spend, receipts, reimbursements, expense reports | https://ramp-mcp-remote.ramp.com/mcp | oauth
razorpay | Razorpay | payments | Manage payments, refunds and settlements in India | card payments, upi, india, payment links | https://mcp.razorpay.com/mcp | oauth
ref | Ref | documentation | Search public and private technical documentation | docs search, api reference, library docs, ref.tools | https://api.ref.tools/mcp | oauth header:x-ref-api-key
render* | Render | cloud | Create services and databases, and read their logs | deploy, hosting, web services, paas, render.com, backend hosting | https://mcp.render.com/mcp | bearer
replicate* | Replicate | ai | Run hosted models that make images, video and audio | run models, image generation, inference, generate images, text to image, stable diffusion, flux, ai art | https://mcp.replicate.com/sse | oauth sse
rillet | Rillet | finance | Query a company's ledger and revenue | accounting, erp, general ledger, journal entries, month end close | https://api.rillet.com/mcp | oauth
salesforce* | Salesforce (read-only records) | sales | Query and search the records of a Salesforce org | crm, sfdc, soql, opportunities, leads, accounts, sales cloud, customer relationships | https://api.salesforce.com/platform/mcp/v1/platform/sobject-reads | oauth client
sanity | Sanity | content | Query and edit structured content and its schemas | headless cms, groq, structured content, content management | https://mcp.sanity.io | oauth
scalekit | Scalekit | security | Manage organisations, users and single sign-on | authentication, sso, scim, saml | https://mcp.scalekit.com/ | oauth
scholar-gateway | Scholar Gateway | research | Search peer-reviewed articles, with citations | wiley, academic papers, journals, scholarly | https://connector.scholargateway.ai/mcp | oauth
scite | Scite | research | Find papers and see how others cite them | academic papers, citations, scientific literature, references | https://api.scite.ai/mcp | oauth
semgrep* | Semgrep | security | Scan source code for security flaws | static analysis, sast, vulnerabilities, code scanning, security audit, appsec, leaked secrets | https://mcp.semgrep.ai/mcp | oauth unsure
sentry* | Sentry | observability | Investigate the errors and performance problems of apps | errors, crashes, stack traces, bugs, exceptions, monitoring, error tracking, crash reports, debug production | https://mcp.sentry.dev/mcp | oauth
short-io | Short.io | marketing | Create and track short links on your own domain | short links, url shortener, branded domains, shorten url | https://ai-assistant.short.io/mcp | bearer
signnow | SignNow | productivity | Send documents for signature from templates | e-signature, sign contracts, templates, esign, signing, airslate | https://mcp-server.signnow.com/mcp | oauth
similarweb | Similarweb | marketing | Estimate the traffic and audience of any website | website traffic, competitors, market research, seo, competitor analysis | https://mcp.similarweb.com | oauth
sketchup | Trimble SketchUp | design | Create 3D models | 3d modeling, architecture, cad, 3d design | https://api.sketchup.com/mcp/v1/sketchup/mcp | oauth
slack* | Slack | communication | Search conversations, and read and send messages in a workspace | team chat, messages, channels, threads, direct messages, dm, notify colleagues, coworkers, chat | https://mcp.slack.com/mcp | oauth client
sp-global | S&P Global | finance | Query company financials, prices and transcripts | kensho, capital iq, company financials, market data, capiq, s&p, standard and poors | https://kfinance.kensho.com/integrations/mcp | oauth
square* | Square | payments | Manage the payments, catalog, orders and customers of a seller | card payments, point of sale, orders, inventory, invoices, pos, retail, cash register | https://mcp.squareup.com/sse | oauth sse
stack-overflow* | Stack Overflow | developer-tools | Search programming questions and answers | programming questions, answers, stack exchange, coding help | https://mcp.stackoverflow.com | oauth
statsig | Statsig | developer-tools | Manage feature gates and read experiment results | feature flags, experiments, ab testing, a/b test, feature toggles, rollout | https://api.statsig.com/v1/mcp | header:statsig-api-key
stripe* | Stripe | payments | Manage customers, payments, subscriptions and invoices | card payments, billing, subscriptions, invoices, refunds, checkout, credit card, charge, payment links, recurring, payouts | https://mcp.stripe.com | oauth bearer
stytch | Stytch | security | Configure the sign-in of an app | authentication, login, sso, passwordless, magic links | https://mcp.stytch.dev/mcp | oauth
supabase* | Supabase | database | Manage Postgres databases, auth, storage and functions | postgres, sql, backend, edge functions, migrations, postgresql, tables, baas | https://mcp.supabase.com/mcp | oauth
superhuman | Superhuman Mail | communication | Search, draft and send email, and check the calendar | email, inbox, drafts | https://mcp.mail.superhuman.com/mcp | oauth
supermetrics | Supermetrics | marketing | Pull advertising and marketing figures from many platforms | ad performance, marketing data, reports, google ads, facebook ads, google analytics, campaign performance | https://mcp.supermetrics.com/mcp | oauth
surveymonkey* | SurveyMonkey | productivity | Create surveys and read their responses | surveys, polls, questionnaires, forms, collect feedback | https://mcp.surveymonkey.com/mcp | oauth
svelte | Svelte | documentation | Read Svelte's documentation and check components | sveltekit, frontend docs, components | https://mcp.svelte.dev/mcp | none
synapse | Synapse.org | research | Find biomedical research datasets | biomedical datasets, sage bionetworks, research data, genomics | https://mcp.synapse.org/mcp | oauth
tavily* | Tavily | search | Search the web, and extract or crawl pages | web search, extract pages, crawl, research, internet search, latest news, search engine | https://mcp.tavily.com/mcp/ | oauth bearer
telnyx* | Telnyx | communication | Send text messages, place calls and buy numbers | sms, text messages, phone calls, phone numbers, voice, telephony, voip, mms | https://api.telnyx.com/v2/mcp | bearer
thoughtspot | ThoughtSpot | analytics | Ask questions of business data and build liveboards | business intelligence, bi, dashboards | https://agent.thoughtspot.app/mcp | oauth
ticket-tailor | Ticket Tailor | commerce | Create events and sell tickets for them | event tickets, box office, attendees, ticketing, concerts | https://mcp.tickettailor.ai/mcp | oauth
tiger-docs | Tiger Data Docs | documentation | Search the documentation of PostgreSQL and TimescaleDB | timescaledb, postgres docs, time series, timescale | https://mcp.tigerdata.com/docs | none
tigris | Tigris | cloud | Manage buckets and objects in S3-compatible storage | object storage, buckets, s3 compatible, blob storage | https://mcp.storage.dev/mcp | oauth
todoist* | Todoist | project-management | Add, find and complete personal tasks | to-do, tasks, reminders, doist, todo list, shopping list, checklist | https://ai.todoist.net/mcp | oauth
trivago* | trivago | travel | Compare the prices of hotels | hotels, accommodation, price comparison, book a room, place to stay, lodging | https://mcp.trivago.com/mcp | none
twilio-docs | Twilio Docs | documentation | Search Twilio's documentation and API specifications | sms api docs, voice api docs, reference, twilio, sendgrid | https://mcp.twilio.com/docs | none
udemy | Udemy Business | hr | Find courses and learning paths for staff | courses, training, learning, online classes, upskilling, tutorials | https://api.udemy.com/mcp | oauth
unthread | Unthread | support | Manage support tickets that come from chat | customer support, helpdesk, tickets, customer service | https://app.unthread.io/api/mcp | oauth
vanta* | Vanta | security | Track compliance tests, controls and evidence | compliance, soc 2, audits, controls, iso 27001, hipaa, gdpr, soc2, grc | https://mcp.vanta.com/mcp | oauth
vantage | Vantage | cloud | Report on cloud spending and budgets | cloud costs, finops, spend, aws bill, cost optimization | https://mcp.vantage.sh/mcp | oauth
vercel* | Vercel | cloud | Deploy web projects and read their logs | deploy, hosting, next.js, website, build logs, publish site, frontend, preview deployments | https://mcp.vercel.com/ | oauth
vonage-docs | Vonage Docs | documentation | Search Vonage's API documentation | sms api docs, voice api docs, nexmo, vonage | https://documentation-mcp.vonage.dev/mcp | none
webflow* | Webflow | content | Design sites and manage their CMS collections | website builder, cms, landing pages, no code website | https://mcp.webflow.com/mcp | oauth
windsor | Windsor.ai | marketing | Query marketing data from many ad platforms | ad performance, marketing data, attribution, google ads, facebook ads, roas | https://mcp.windsor.ai | oauth bearer
wix* | Wix | content | Build and manage sites, shops and bookings | website builder, online store, cms, ecommerce | https://mcp.wix.com/mcp | oauth
wolfram* | Wolfram | research | Compute answers in mathematics and science | wolfram alpha, mathematica, math, computation, calculator, solve equations, integrals, calculus, unit conversion, physics | https://agenttools.wolfram.com/mcp | none
wordpress* | WordPress.com | content | Write and manage the posts and pages of a site | blog, cms, posts, website, automattic, wp, publish article, jetpack | https://public-api.wordpress.com/wpcom/v2/mcp/v1 | oauth
x* | X | communication | Search and publish posts on X | twitter, tweets, posts, social media, x.com, tweet | https://api.x.com/mcp | bearer
you-com | You.com | search | Search the web and the news | web search, news, research, internet search | https://api.you.com/mcp | bearer
zapier* | Zapier | automation | Run actions in thousands of connected apps | zaps, workflows, connect apps, integrations, no code, workflow automation | https://mcp.zapier.com/api/v1/connect | oauth
zoom* | Zoom | meetings | Find meetings, recordings and their summaries | video calls, recordings, meeting transcripts, video conference, webinar | https://mcp.zoom.us/mcp/zoom/streamable | oauth client
zoominfo | ZoomInfo | sales | Search and enrich business contacts and companies | prospecting, leads, company data, b2b contacts, firmographics, lead generation | https://mcp.zoominfo.com/mcp | oauth
`;
