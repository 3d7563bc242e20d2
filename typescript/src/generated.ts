// Generated from the server's /openapi.json by `npm run generate`. Do not edit.

/** The fields whose keys are data, and so are never renamed. */
export const MAPS: ReadonlySet<string> = new Set(["aliases","failing","filter","givenUp","metadata","passedOver","rejections","set","tokensSpent","where"]);

export interface paths {
    "/v1/search": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Find the episodes that best answer a query */
        post: operations["search"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/context": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Gather what a prompt should be told */
        post: operations["context"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/episode": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Read one episode */
        post: operations["episode"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/history": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** List each version of one episode, the oldest first */
        post: operations["history"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/log": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** List the episodes that pass filters, in pages, or the turns around an episode */
        post: operations["log"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sessions": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** List what each session was asked and did, by day, branch or file */
        post: operations["sessions"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/wings": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** List wings and their rooms, with counts */
        post: operations["wings"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/facts": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** List what is true now, or was then */
        post: operations["facts"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/why": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Show why a fact is believed, and what ended it */
        post: operations["why"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/graph": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Show an entity's neighbourhood, or the path from one to another */
        post: operations["graph"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/alias/list": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** List the other names for entities */
        post: operations["alias_list"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/add": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Remember an episode, durably */
        post: operations["add"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/add_all": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Remember several episodes in one commit: all of them, or none */
        post: operations["add_all"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/add_messages": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Remember the turns of a chat, as a model's API takes them */
        post: operations["add_messages"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/update": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Change one episode's text, metadata or expiry */
        post: operations["update"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/fact/add": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** State a fact */
        post: operations["fact_add"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/fact/say": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** State a fact in a sentence */
        post: operations["fact_say"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/fact/correct": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Give a fact its right value, in one commit */
        post: operations["fact_correct"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/fact/end": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Say that a fact no longer holds */
        post: operations["fact_end"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/fact/retract": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Say that a fact was never true */
        post: operations["fact_retract"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/fact/pin": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Put a fact in every context */
        post: operations["fact_pin"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/fact/unpin": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Keep a fact out of the standing part of contexts */
        post: operations["fact_unpin"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/alias/add": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Make a name stand for an entity, in every fact */
        post: operations["alias_add"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/alias/remove": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Make a name an entity of its own again */
        post: operations["alias_remove"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/relabel": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Change the wing, room or metadata of episodes */
        post: operations["relabel"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/learn": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Read some episodes for facts, and say what they have taught */
        post: operations["learn"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/consolidate": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Read the user's unread episodes for facts, and wait for that */
        post: operations["consolidate"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/forget": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Erase episodes with the facts that rest on them alone, or a fact, for good */
        post: operations["forget"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/status": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Count the user's memories, and say how far the indexes and workers are */
        post: operations["status"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/export": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Stream every episode, or the whole memory, as JSON lines, which `annals import` reads */
        post: operations["export"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/token/list": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** List the user's tokens */
        post: operations["token_list"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/token/create": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Make a token for the user, and give it this once */
        post: operations["token_create"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/token/revoke": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Make one of the user's tokens useless, at once */
        post: operations["token_revoke"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/healthz": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Say whether every part of the server is doing its work */
        get: operations["health"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/healthz/reads": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Say whether the server can answer reads */
        get: operations["health_of_reads"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
}
export type webhooks = Record<string, never>;
export interface components {
    schemas: {
        SearchRequest: {
            /** @description Any text; it has no syntax */
            query: string;
            /** @description If given, the user whom the request acts for */
            user?: string | null;
            /**
             * Format: uint
             * @description How many hits [default: 10]
             */
            limit?: number | null;
            /** @description hybrid, keyword or vector [default: hybrid] */
            mode?: ("hybrid" | "keyword" | "vector") | null;
            /** @description Have a cross-encoder read the best hits again */
            rerank?: boolean | null;
            /** @description Show the signals behind each score */
            explain?: boolean | null;
            /**
             * Format: uint
             * @description Give each hit a `passage`: the part of its text that matches best, in at most this many bytes
             */
            passageBytes?: number | null;
            /**
             * @description When the query is asked: it anchors "last week", and never filters [default: now]
             * @example 2024-03-05T09:30:00+01:00
             * @example 2024-03-05
             */
            now?: Date | string | number | null;
            /**
             * Format: float
             * @description Only hits that are at least this likely to be needed, from 0 to 1
             */
            minRelevance?: number | null;
            /**
             * @description Only this conversation
             * @default null
             */
            session?: string | null;
            /**
             * @description Only this project or person
             * @default null
             */
            wing?: string | null;
            /**
             * @description Only this topic
             * @default null
             */
            room?: string | null;
            /**
             * @description Only this agent's
             * @default null
             */
            agent?: string | null;
            /**
             * @description Only this run's
             * @default null
             */
            run?: string | null;
            /** @description Only these roles: user, assistant, tool, system, document */
            role?: (("user" | "assistant" | "tool" | "system" | "document") | ("user" | "assistant" | "tool" | "system" | "document")[]) | null;
            /** @description Only episodes with this metadata, at every key given; on the command line, also with !=, <, <=, > or >= */
            where?: {
                [key: string]: unknown;
            } | null;
            /**
             * @description Only what was said from this time on
             * @example 2024-03-05T09:30:00+01:00
             * @example 2024-03-05
             */
            since?: Date | string | number | null;
            /**
             * @description Only what was said up to this time, or to the end of this day
             * @example 2024-03-05
             */
            until?: Date | string | null;
            /** @description Only what passes this, such as {"$or": [{"wing": ["shop", "web"]}, {"priority": {"$gte": 3}}]} */
            filter?: {
                [key: string]: unknown;
            } | null;
        };
        ContextRequest: {
            /** @description The prompt, or any text; without one, the opening brief */
            query?: string | null;
            /**
             * @description Add this conversation's latest turns
             * @default null
             */
            session?: string | null;
            /**
             * Format: uint
             * @description The most tokens [default: 1500]
             */
            budget?: number | null;
            /**
             * @description Leave out the standing part: instructions, what is dangerous to forget, and pinned facts
             * @default false
             */
            withoutStanding?: boolean;
            /**
             * @description The prompt is a coding agent's: personal facts are given only if they bear on it
             * @default false
             */
            coding?: boolean;
            /**
             * @description The git branch that the agent is on; earlier work on it comes first
             * @default null
             */
            branch?: string | null;
            /** @description Recall nothing from this conversation */
            withoutSession?: string | null;
            /** @description Leave out these episodes, such as those of an earlier context in the same prompt */
            withoutEpisodes?: string[] | null;
            /** @description Leave out these facts */
            withoutFacts?: string[] | null;
            /**
             * @description When the query is asked: it anchors "last week", and never filters [default: now]
             * @example 2024-03-05T09:30:00+01:00
             * @example 2024-03-05
             */
            now?: Date | string | number | null;
            /**
             * @description Only this project or person
             * @default null
             */
            wing?: string | null;
            /**
             * @description Only this topic
             * @default null
             */
            room?: string | null;
            /**
             * @description Only this agent's
             * @default null
             */
            agent?: string | null;
            /**
             * @description Only this run's
             * @default null
             */
            run?: string | null;
            /** @description Only these roles: user, assistant, tool, system, document */
            role?: (("user" | "assistant" | "tool" | "system" | "document") | ("user" | "assistant" | "tool" | "system" | "document")[]) | null;
            /** @description Only episodes with this metadata, at every key given; on the command line, also with !=, <, <=, > or >= */
            where?: {
                [key: string]: unknown;
            } | null;
            /**
             * @description Only what was said from this time on
             * @example 2024-03-05T09:30:00+01:00
             * @example 2024-03-05
             */
            since?: Date | string | number | null;
            /**
             * @description Only what was said up to this time, or to the end of this day
             * @example 2024-03-05
             */
            until?: Date | string | null;
            /** @description Only what passes this, such as {"$or": [{"wing": ["shop", "web"]}, {"priority": {"$gte": 3}}]} */
            filter?: {
                [key: string]: unknown;
            } | null;
            /** @description If given, the user whom the request acts for */
            user?: string | null;
        };
        EpisodeRequest: {
            /** @description An id as a person or a model gives it: of an episode or a fact, whole or short. */
            id: string;
            /** @description If given, the user whom the request acts for */
            user?: string | null;
        };
        HistoryRequest: {
            /** @description An id as a person or a model gives it: of an episode or a fact, whole or short. */
            id: string;
            /** @description If given, the user whom the request acts for */
            user?: string | null;
        };
        LogRequest: {
            /** @description An episode, or a fact that was read in one, to be shown among its neighbours */
            around?: string | null;
            /**
             * Format: uint
             * @description How many turns to show on either side of it [default: 3]
             */
            turns?: number | null;
            /**
             * Format: uint
             * @description How many episodes a page holds [default: 20, or the whole of a session]
             */
            limit?: number | null;
            /**
             * @description Start with the first page, not the last
             * @default false
             */
            oldestFirst?: boolean;
            /**
             * Format: uint64
             * @description Go on from an earlier page's `next`
             */
            cursor?: number | null;
            /**
             * @description Only this conversation
             * @default null
             */
            session?: string | null;
            /**
             * @description Only this project or person
             * @default null
             */
            wing?: string | null;
            /**
             * @description Only this topic
             * @default null
             */
            room?: string | null;
            /**
             * @description Only this agent's
             * @default null
             */
            agent?: string | null;
            /**
             * @description Only this run's
             * @default null
             */
            run?: string | null;
            /** @description Only these roles: user, assistant, tool, system, document */
            role?: (("user" | "assistant" | "tool" | "system" | "document") | ("user" | "assistant" | "tool" | "system" | "document")[]) | null;
            /** @description Only episodes with this metadata, at every key given; on the command line, also with !=, <, <=, > or >= */
            where?: {
                [key: string]: unknown;
            } | null;
            /**
             * @description Only what was said from this time on
             * @example 2024-03-05T09:30:00+01:00
             * @example 2024-03-05
             */
            since?: Date | string | number | null;
            /**
             * @description Only what was said up to this time, or to the end of this day
             * @example 2024-03-05
             */
            until?: Date | string | null;
            /** @description Only what passes this, such as {"$or": [{"wing": ["shop", "web"]}, {"priority": {"$gte": 3}}]} */
            filter?: {
                [key: string]: unknown;
            } | null;
            /** @description If given, the user whom the request acts for */
            user?: string | null;
        };
        SessionsRequest: {
            /**
             * @description Only this session
             * @default null
             */
            session?: string | null;
            /**
             * Format: uint
             * @description How many sessions a page holds [default: 10]
             */
            limit?: number | null;
            /**
             * @description Go on from an earlier page's `next`
             * @default null
             */
            cursor?: string | null;
            /**
             * @description Only this project or person
             * @default null
             */
            wing?: string | null;
            /**
             * @description Only work on this git branch
             * @default null
             */
            branch?: string | null;
            /**
             * @description Only work that edited this file; the end of its path will do
             * @default null
             */
            file?: string | null;
            /**
             * @description Only work on this day
             * @example 2024-03-05
             */
            day?: Date | string | null;
            /**
             * @description Only work from this time on
             * @example 2024-03-05T09:30:00+01:00
             * @example 2024-03-05
             */
            since?: Date | string | number | null;
            /**
             * @description Only work up to this time, or to the end of this day
             * @example 2024-03-05
             */
            until?: Date | string | null;
            /** @description If given, the user whom the request acts for */
            user?: string | null;
        };
        WingsRequest: {
            /** @description If given, the user whom the request acts for */
            user?: string | null;
        };
        FactsRequest: {
            /**
             * @description Only facts that name this person, place or thing
             * @default null
             */
            about?: string | null;
            /**
             * @description Only this project's facts
             * @default null
             */
            wing?: string | null;
            /**
             * @description Only facts that were read in episodes of this agent
             * @default null
             */
            agent?: string | null;
            /**
             * @description Only facts that were read in episodes of this run
             * @default null
             */
            run?: string | null;
            /**
             * @description What was true then; a plain date means its end
             * @example 2024-03-05
             */
            asOf?: Date | string | null;
            /**
             * @description What was believed then, leaving out what was learned later
             * @example 2024-03-05
             */
            knownAt?: Date | string | null;
            /**
             * @description Only this kind, or any of several: attribute, state, event, plan, instruction or decision
             * @default []
             */
            kind?: ("attribute" | "state" | "event" | "plan" | "instruction" | "decision")[];
            /**
             * @description Facts that have ended, too
             * @default false
             */
            history?: boolean;
            /** @description If given, the user whom the request acts for */
            user?: string | null;
        };
        WhyRequest: {
            /** @description An id as a person or a model gives it: of an episode or a fact, whole or short. */
            id: string;
            /** @description If given, the user whom the request acts for */
            user?: string | null;
        };
        GraphRequest: {
            /**
             * @description Where to start [default: the whole graph]
             * @default null
             */
            entity?: string | null;
            /**
             * Format: uint
             * @description How many facts away to go [default: 2]
             */
            hops?: number | null;
            /**
             * @description Find a shortest path to this entity
             * @default null
             */
            to?: string | null;
            /**
             * @description Only this project's facts
             * @default null
             */
            wing?: string | null;
            /**
             * @description Only facts that were read in episodes of this agent
             * @default null
             */
            agent?: string | null;
            /**
             * @description Only facts that were read in episodes of this run
             * @default null
             */
            run?: string | null;
            /**
             * @description What was true then; a plain date means its end
             * @example 2024-03-05
             */
            asOf?: Date | string | null;
            /**
             * @description What was believed then, leaving out what was learned later
             * @example 2024-03-05
             */
            knownAt?: Date | string | null;
            /**
             * @description Only this kind, or any of several: attribute, state, event, plan, instruction or decision
             * @default []
             */
            kind?: ("attribute" | "state" | "event" | "plan" | "instruction" | "decision")[];
            /**
             * @description Facts that have ended, too
             * @default false
             */
            history?: boolean;
            /** @description If given, the user whom the request acts for */
            user?: string | null;
        };
        AliasListRequest: {
            /** @description If given, the user whom the request acts for */
            user?: string | null;
        };
        /**
         * @example {
         *       "text": "I just moved to Chicago.",
         *       "session": "move",
         *       "time": "2024-09-02"
         *     }
         */
        AddRequest: {
            /** @description What was said. It is kept verbatim, apart from secrets */
            text: string;
            /** @description If given, the user whom the request acts for */
            user?: string | null;
            /** @description The source's own id: the same key again applies what is given, and keeps the rest */
            key?: string | null;
            /** @description Where the text came from [default: user] */
            role?: ("user" | "assistant" | "tool" | "system" | "document") | null;
            /** @description Who said it, where several people talk */
            speaker?: string | null;
            /** @description The conversation it belongs to, whose turns are ordered as written [default: the run] */
            session?: string | null;
            /**
             * @description When it was said [default: now]
             * @example 2024-03-05T09:30:00+01:00
             * @example 2024-03-05
             */
            time?: Date | string | number | null;
            /** @description The project or person it is about */
            wing?: string | null;
            /** @description The topic within the wing */
            room?: string | null;
            /** @description The agent that it belongs to */
            agent?: string | null;
            /** @description The run of that agent */
            run?: string | null;
            /**
             * @description When to forget it; a plain date means its end
             * @example 2024-03-05
             */
            expires?: Date | string | null;
            /** @description Any object to keep with it */
            metadata?: {
                [key: string]: unknown;
            } | null;
            /** @description A ready vector, which is used while its model is the store's */
            embedding?: number[] | null;
            /** @description The model that made the vector [default: sentence-transformers/all-MiniLM-L6-v2] */
            embeddingModel?: string | null;
        };
        AddAllRequest: {
            episodes: {
                /** @description What was said. It is kept verbatim, apart from secrets */
                text: string;
                /** @description If given, the user whom the request acts for */
                user?: string | null;
                /** @description The source's own id: the same key again applies what is given, and keeps the rest */
                key?: string | null;
                /** @description Where the text came from [default: user] */
                role?: ("user" | "assistant" | "tool" | "system" | "document") | null;
                /** @description Who said it, where several people talk */
                speaker?: string | null;
                /** @description The conversation it belongs to, whose turns are ordered as written [default: the run] */
                session?: string | null;
                /**
                 * @description When it was said [default: now]
                 * @example 2024-03-05T09:30:00+01:00
                 * @example 2024-03-05
                 */
                time?: Date | string | number | null;
                /** @description The project or person it is about */
                wing?: string | null;
                /** @description The topic within the wing */
                room?: string | null;
                /** @description The agent that it belongs to */
                agent?: string | null;
                /** @description The run of that agent */
                run?: string | null;
                /**
                 * @description When to forget it; a plain date means its end
                 * @example 2024-03-05
                 */
                expires?: Date | string | null;
                /** @description Any object to keep with it */
                metadata?: {
                    [key: string]: unknown;
                } | null;
                /** @description A ready vector, which is used while its model is the store's */
                embedding?: number[] | null;
                /** @description The model that made the vector [default: sentence-transformers/all-MiniLM-L6-v2] */
                embeddingModel?: string | null;
            }[];
            /** @description If given, the user whom the request acts for */
            user?: string | null;
        };
        /**
         * @description The other fields apply to each message. With neither a session nor a run, they are a new conversation.
         * @example {
         *       "messages": [
         *         {
         *           "role": "user",
         *           "content": "I keep bees."
         *         }
         *       ],
         *       "agent": "gardener"
         *     }
         */
        AddMessagesRequest: {
            /** @description The new turns, in order. Those of a system or a developer, those with no text and those that were forgotten are skipped */
            messages: {
                /**
                 * @description user, assistant, tool, system or developer
                 * @example user
                 */
                role?: string | null;
                /** @description For an item that has no role: human or ai, as LangChain has it, or anything else that is no turn */
                type?: string | null;
                content?: (string | (string | {
                    type?: string | null;
                    text?: string | null;
                })[]) | null;
                /** @description Who said it, where several people talk */
                name?: string | null;
                /** @description Its own id: the same one again, in the same session or run, changes nothing */
                id?: string | null;
            }[];
            /** @description The conversation it belongs to, whose turns are ordered as written [default: the run] */
            session?: string | null;
            /**
             * @description When it was said [default: now]
             * @example 2024-03-05T09:30:00+01:00
             * @example 2024-03-05
             */
            time?: Date | string | number | null;
            /** @description The project or person it is about */
            wing?: string | null;
            /** @description The topic within the wing */
            room?: string | null;
            /** @description The agent that it belongs to */
            agent?: string | null;
            /** @description The run of that agent */
            run?: string | null;
            /**
             * @description When to forget it; a plain date means its end
             * @example 2024-03-05
             */
            expires?: Date | string | null;
            /** @description Any object to keep with it */
            metadata?: {
                [key: string]: unknown;
            } | null;
            /** @description If given, the user whom the request acts for */
            user?: string | null;
        };
        /** @description What is not mentioned stays. */
        UpdateRequest: {
            /** @description An id as a person or a model gives it: of an episode or a fact, whole or short. */
            id: string;
            /** @description The new text. The facts that rested on the old one go, and this waits to be read */
            text?: string | null;
            /** @description Fields of the metadata to set */
            metadata?: {
                [key: string]: unknown;
            } | null;
            /** @description Fields of the metadata to remove */
            unset?: string[] | null;
            /**
             * @description When to forget it; a plain date means its end
             * @example 2024-03-05
             */
            expires?: Date | string | null;
            /**
             * @description Take its expiry away
             * @default false
             */
            neverExpires?: boolean;
            /** @description If given, the user whom the request acts for */
            user?: string | null;
        };
        /**
         * @example {
         *       "subject": "me",
         *       "predicate": "lives_in",
         *       "object": "Lisbon",
         *       "time": "2024-06-01"
         *     }
         */
        FactAddRequest: {
            /** @description Who or what it is about; `me` is the user */
            subject: string;
            /** @description The relation, such as lives_in */
            predicate: string;
            /** @description The value */
            object: string;
            /**
             * @description Since when it holds [default: now]
             * @example 2024-03-05T09:30:00+01:00
             * @example 2024-03-05
             */
            time?: Date | string | number | null;
            /** @description What narrows its slot, such as `database` for `uses` */
            qualifier?: string | null;
            /** @description The project that it belongs to */
            wing?: string | null;
            /** @description Whether it ends its slot's other values [default: as the vocabulary says] */
            replaces?: boolean | null;
            /** @description If given, the user whom the request acts for */
            user?: string | null;
        };
        /**
         * @example {
         *       "text": "Answer without emojis",
         *       "kind": "instruction"
         *     }
         */
        FactSayRequest: {
            /** @description One sentence that stands alone */
            text: string;
            /** @description What sort of thing it says [default: state] */
            kind?: ("attribute" | "state" | "event" | "plan" | "instruction" | "decision") | null;
            /** @description Who or what it is about [default: the user] */
            about?: string | null;
            /**
             * @description Since when it holds [default: now]
             * @example 2024-03-05T09:30:00+01:00
             * @example 2024-03-05
             */
            time?: Date | string | number | null;
            /** @description The project that it belongs to */
            wing?: string | null;
            /** @description If given, the user whom the request acts for */
            user?: string | null;
        };
        FactCorrectRequest: {
            /** @description An id as a person or a model gives it: of an episode or a fact, whole or short. */
            id: string;
            /** @description An attribute's new object, or any other kind's new sentence */
            value: string;
            /**
             * @description Since when that holds [default: now, or with `neverTrue` as long as the old value]
             * @example 2024-03-05T09:30:00+01:00
             * @example 2024-03-05
             */
            time?: Date | string | number | null;
            /**
             * @description Whether the old value was a mistake, and leaves the history
             * @default false
             */
            neverTrue?: boolean;
            /** @description If given, the user whom the request acts for */
            user?: string | null;
        };
        FactEndRequest: {
            /** @description An id as a person or a model gives it: of an episode or a fact, whole or short. */
            id: string;
            /**
             * @description When it stopped holding [default: now]
             * @example 2024-03-05T09:30:00+01:00
             * @example 2024-03-05
             */
            time?: Date | string | number | null;
            /** @description If given, the user whom the request acts for */
            user?: string | null;
        };
        FactRetractRequest: {
            /** @description An id as a person or a model gives it: of an episode or a fact, whole or short. */
            id: string;
            /** @description If given, the user whom the request acts for */
            user?: string | null;
        };
        FactPinRequest: {
            /** @description An id as a person or a model gives it: of an episode or a fact, whole or short. */
            id: string;
            /** @description If given, the user whom the request acts for */
            user?: string | null;
        };
        FactUnpinRequest: {
            /** @description An id as a person or a model gives it: of an episode or a fact, whole or short. */
            id: string;
            /** @description If given, the user whom the request acts for */
            user?: string | null;
        };
        /**
         * @example {
         *       "name": "NYC",
         *       "entity": "New York"
         *     }
         */
        AliasAddRequest: {
            /** @description The other name */
            name: string;
            /** @description The entity that it stands for */
            entity: string;
            /** @description If given, the user whom the request acts for */
            user?: string | null;
        };
        /**
         * @example {
         *       "name": "NYC"
         *     }
         */
        AliasRemoveRequest: {
            /** @description The other name */
            name: string;
            /** @description If given, the user whom the request acts for */
            user?: string | null;
        };
        /**
         * @description Takes one of `episodes`, `session` and `inWing`. Labels that are not mentioned stay.
         * @example {
         *       "session": "move",
         *       "room": "home",
         *       "set": {
         *         "reviewed": true
         *       }
         *     }
         */
        RelabelRequest: {
            /** @description These episodes */
            episodes?: string[] | null;
            /** @description Every episode of this conversation */
            session?: string | null;
            /** @description Every episode of this wing */
            inWing?: string | null;
            /** @description The new wing; "" for none */
            wing?: string | null;
            /** @description The new room; "" for none */
            room?: string | null;
            /** @description Fields of the metadata to set */
            set?: {
                [key: string]: unknown;
            } | null;
            /** @description Fields of the metadata to remove */
            unset?: string[] | null;
            /** @description If given, the user whom the request acts for */
            user?: string | null;
        };
        LearnRequest: {
            /** @description The episodes to read, if they have not been */
            episodes: string[];
            /** @description If given, the user whom the request acts for */
            user?: string | null;
        };
        ConsolidateRequest: {
            /**
             * @description Read every episode again; corrections stand
             * @default false
             */
            redo?: boolean;
            /** @description If given, the user whom the request acts for */
            user?: string | null;
        };
        /**
         * @description Takes one of `id`, `episodes`, `session`, `wing`, `before`, `fact` and `all`, or else `agent`, `run` or both.
         * @example {
         *       "session": "move",
         *       "dry_run": true
         *     }
         */
        ForgetRequest: {
            /** @description An episode or a fact */
            id?: string | null;
            /** @description These episodes */
            episodes?: string[] | null;
            /** @description A conversation */
            session?: string | null;
            /** @description A wing, with its project's facts */
            wing?: string | null;
            /** @description All of an agent's */
            agent?: string | null;
            /** @description All of a run's */
            run?: string | null;
            /**
             * @description All that was said before a time
             * @example 2024-03-05T09:30:00+01:00
             * @example 2024-03-05
             */
            before?: Date | string | number | null;
            /** @description A fact, even a retracted one */
            fact?: string | null;
            /**
             * @description With `fact`, the episodes that hold its words too
             * @default false
             */
            withEpisodes?: boolean;
            /**
             * @description Everything of the user's. It revokes their tokens, this one included
             * @default false
             */
            all?: boolean;
            /**
             * @description Only count what would go
             * @default false
             */
            dryRun?: boolean;
            /** @description If given, the user whom the request acts for */
            user?: string | null;
        };
        StatusRequest: {
            /** @description If given, the user whom the request acts for */
            user?: string | null;
        };
        ExportRequest: {
            /**
             * @description Include each episode's `embedding` and `embeddingModel`
             * @default false
             */
            embeddings?: boolean;
            /**
             * @description Give the whole memory: each line then has a `type`, and is an episode, a statement, an alias, a pin or a fact
             * @default false
             */
            all?: boolean;
            /** @description If given, the user whom the request acts for */
            user?: string | null;
        };
        TokenListRequest: {
            /** @description If given, the user whom the request acts for */
            user?: string | null;
        };
        /**
         * @example {
         *       "name": "phone",
         *       "expires_in": 86400,
         *       "read_only": true
         *     }
         */
        TokenCreateRequest: {
            /** @description What it is for, to tell it from others in the list */
            name?: string | null;
            /**
             * @description When it stops working [default: never]
             * @example 2024-03-05T09:30:00+01:00
             * @example 2024-03-05
             */
            expires?: Date | string | number | null;
            /**
             * Format: uint32
             * @description The same, in seconds from now
             */
            expiresIn?: number | null;
            /**
             * @description Whether it may change nothing
             * @default false
             */
            readOnly?: boolean;
            /** @description If given, the user whom the request acts for */
            user?: string | null;
        };
        TokenRevokeRequest: {
            /** @description Its id, or the token itself */
            id: string;
            /** @description If given, the user whom the request acts for */
            user?: string | null;
        };
        /** @description The answer to a search. */
        Results: {
            /** @description The best first. */
            hits: components["schemas"]["Hit"][];
            /** @description Each reason why the hits may be worse than they could be, such as a backlog to embed. */
            notices: string[];
            /**
             * Format: double
             * @description How long the search took, with the embedding of its query.
             */
            tookMs: number;
        };
        /** @description An episode that a search found. */
        Hit: {
            /** @description Its id. */
            id: components["schemas"]["EpisodeId"];
            /** @description Whose memory it is. */
            user: components["schemas"]["UserId"];
            /** @description The source's own id for it, or else its id. */
            key: string;
            /** @description The conversation it belongs to. */
            session: string | null;
            /** @description Where the text came from. */
            role: components["schemas"]["Role"];
            /** @description Who said it, where several people talk. */
            speaker: string | null;
            /**
             * Format: date-time
             * @description When it was said.
             */
            time: string;
            /** @description The project or person it is about. */
            wing: string | null;
            /** @description The topic within the wing. */
            room: string | null;
            /** @description Whatever the writer attached. */
            metadata: {
                [key: string]: unknown;
            };
            /** @description What was said. */
            text: string;
            /**
             * Format: date-time
             * @description When it is to be forgotten.
             */
            expires?: string | null;
            /**
             * Format: float
             * @description Higher is better. Hybrid scores compare only within one search.
             */
            score: number;
            /**
             * Format: float
             * @description The probability, from 0 to 1, that it is needed for the query. It means the same in every search.
             */
            relevance: number;
            /** @description What the score is made of, if the query asked to [explain](crate::Query::explain). */
            signals: components["schemas"]["Contribution"][];
            /** @description What the log odds of its relevance are made of, likewise. */
            relevanceSignals?: components["schemas"]["Contribution"][];
            /** @description The part of the text that matches best, if `passageBytes` asked for it. An ellipsis marks each cut. */
            passage?: components["schemas"]["Piece"][] | null;
        };
        /** @description Names one episode for good: through updates, relabelling, snapshot and restore. */
        EpisodeId: string;
        /** @description Whose memory something is: the isolation boundary. Compared exactly, so `Ana` and `ana` are two users. */
        UserId: string;
        /** @description Where an episode's text came from. */
        Role: "user" | "assistant" | "tool" | "system" | "document";
        /** @description One signal's part in a hit's score, which is the sum of each `value` times its `weight`. */
        Contribution: {
            /** @description The signal's name, such as `keyword` or `date`. */
            signal: string;
            /**
             * Format: float
             * @description How strongly it holds of this hit.
             */
            value: number;
            /**
             * Format: float
             * @description What it counts for.
             */
            weight: number;
        };
        /** @description A stretch of a passage. */
        Piece: {
            text: string;
            /** @description Whether it is a term of the query. */
            isMatch: boolean;
        };
        /** @description What to put before a prompt, as text and as the memories that the text shows. */
        Context: {
            /** @description A `<memory>` block in which all stored text is quoted; empty if there is nothing to say. */
            text: string;
            /**
             * Format: uint
             * @description An estimate of the text's tokens, which errs on the high side for prose.
             */
            tokens: number;
            /** @description The session's latest turns, in the order said. */
            working: components["schemas"]["Excerpt"][];
            /** @description The current facts that the text shows, on lines of their own or in their episodes, the most relevant first. */
            facts: components["schemas"]["Fact"][];
            /** @description Those of them that are in the standing part. */
            standing: components["schemas"]["FactId"][];
            /** @description Earlier episodes, the best first, except that outdated ones come last. */
            episodes: components["schemas"]["Excerpt"][];
            /** @description Each reason why the episodes may be worse than they could be. */
            notices: string[];
            /**
             * Format: double
             * @description How long it took, with the embedding of the query.
             */
            tookMs: number;
        };
        /** @description An episode as a context shows it. */
        Excerpt: {
            /** @description Its id. */
            id: components["schemas"]["EpisodeId"];
            /** @description Whose memory it is. */
            user: components["schemas"]["UserId"];
            /** @description The source's own id for it, or else its id. */
            key: string;
            /** @description The conversation it belongs to. */
            session: string | null;
            /** @description Where the text came from. */
            role: components["schemas"]["Role"];
            /** @description Who said it, where several people talk. */
            speaker: string | null;
            /**
             * Format: date-time
             * @description When it was said.
             */
            time: string;
            /** @description The project or person it is about. */
            wing: string | null;
            /** @description The topic within the wing. */
            room: string | null;
            /** @description Whatever the writer attached. */
            metadata: {
                [key: string]: unknown;
            };
            /** @description What was said. */
            text: string;
            /**
             * Format: date-time
             * @description When it is to be forgotten.
             */
            expires?: string | null;
            /** @description As much of its text as is shown. */
            passage: string;
            /** @description The facts that it asserted and that have since ended. */
            outdated: components["schemas"]["Fact"][];
            /** @description The text of each fact that it asserted and that a person has since retracted. */
            retracted: string[];
        };
        /**
         * @description Something that held for a stretch of time, and why it is believed.
         *
         *     A value that ends and later holds again is two facts. An attribute displays as its parts, such as
         *     `shop uses Axum (web framework)`, and any other kind as its text.
         */
        Fact: {
            /** @description Its id. */
            id: components["schemas"]["FactId"];
            /** @description What sort of thing it says. */
            kind: components["schemas"]["FactKind"];
            /** @description One sentence that stands alone. */
            text: string;
            /** @description Who or what it is about. */
            subject: string;
            /** @description An attribute's relation, or else the text's verb, in snake case. */
            predicate: string;
            /** @description An attribute's value, or else what follows the verb. */
            object: string;
            /** @description The people, places and things that the text names, besides the subject and an attribute's value. */
            entities: string[];
            /** @description What narrows its slot, such as `database`. */
            qualifier: string | null;
            /** @description The project that it belongs to. */
            wing: string | null;
            /**
             * Format: date-time
             * @description The first moment at which it held.
             */
            validFrom: string;
            /**
             * Format: date-time
             * @description The first moment at which it no longer held. For a plan with a date, that may lie ahead.
             */
            validTo: string | null;
            /** @description One item for each episode or statement that asserts it, earliest first. */
            evidence: components["schemas"]["Evidence"][];
            /** @description What ended it; none for a plan whose date merely passed. */
            endedBy: components["schemas"]["Ending"] | null;
            /** @description True if a person has put it in every context, false if they have taken it out, and none if they have not said. */
            pinned?: boolean | null;
        };
        /** @description Names one fact among its user's, as sixteen hexadecimal digits. It survives replay, restore and further evidence. */
        FactId: string;
        /** @description What sort of thing a fact says, which decides how it can end. */
        FactKind: "attribute" | "state" | "event" | "plan" | "instruction" | "decision";
        /** @description One occasion on which a fact, or its end, was asserted. */
        Evidence: {
            /** @description The episode that it was read in; none if it was stated or imported, or the episode has expired. */
            episode: components["schemas"]["EpisodeId"] | null;
            /** @description The earlier turns without which the quote cannot be understood. */
            drawsOn?: components["schemas"]["EpisodeId"][];
            /** @description The words that make the claim. */
            quote: string | null;
            /**
             * Format: date-time
             * @description When the episode was said, or when the statement took effect.
             */
            said: string;
            /**
             * Format: date-time
             * @description When the store learned of it.
             */
            recorded: string;
            /** @description Who stands behind it. */
            origin: components["schemas"]["Origin"];
            /**
             * Format: float
             * @description From 0 to 1.
             */
            confidence: number;
            /** @description The other member of a shared wing whose word it is. */
            member?: string | null;
        };
        /** @description Who stands behind an assertion. */
        Origin: {
            /** @constant */
            kind: "extracted";
            /** @description The extractor's identity, with its model. */
            by: string;
        } | {
            /** @constant */
            kind: "stated";
        } | {
            /** @constant */
            kind: "imported";
            /** @description That tool. */
            from: string;
        } | {
            /** @constant */
            kind: "kept";
        } | {
            /** @constant */
            kind: "reported";
            /** @description A hash of the words that it quotes from the user, by which their turn is known. */
            citing?: string | null;
        };
        /** @description Why a fact no longer holds. */
        Ending: {
            /** @description The fact that took its place; none if it was said outright to have ended. */
            replacedBy: components["schemas"]["FactId"] | null;
            /** @description The assertion that ended it. */
            evidence: components["schemas"]["Evidence"];
        };
        /** @description One remembered turn, note or passage. */
        Episode: {
            /** @description Its id. */
            id: components["schemas"]["EpisodeId"];
            /** @description Whose memory it is. */
            user: components["schemas"]["UserId"];
            /** @description The source's own id for it, or else its id. */
            key: string;
            /** @description The conversation it belongs to. */
            session: string | null;
            /** @description Where the text came from. */
            role: components["schemas"]["Role"];
            /** @description Who said it, where several people talk. */
            speaker: string | null;
            /**
             * Format: date-time
             * @description When it was said.
             */
            time: string;
            /** @description The project or person it is about. */
            wing: string | null;
            /** @description The topic within the wing. */
            room: string | null;
            /** @description Whatever the writer attached. */
            metadata: {
                [key: string]: unknown;
            };
            /** @description What was said. */
            text: string;
            /**
             * Format: date-time
             * @description When it is to be forgotten.
             */
            expires?: string | null;
        };
        History: {
            /** @description The oldest first, and the present one last. */
            versions: components["schemas"]["Version"][];
        };
        /** @description An episode as it was for a while. */
        Version: {
            /** @description Its id. */
            id: components["schemas"]["EpisodeId"];
            /** @description Whose memory it is. */
            user: components["schemas"]["UserId"];
            /** @description The source's own id for it, or else its id. */
            key: string;
            /** @description The conversation it belongs to. */
            session: string | null;
            /** @description Where the text came from. */
            role: components["schemas"]["Role"];
            /** @description Who said it, where several people talk. */
            speaker: string | null;
            /**
             * Format: date-time
             * @description When it was said.
             */
            time: string;
            /** @description The project or person it is about. */
            wing: string | null;
            /** @description The topic within the wing. */
            room: string | null;
            /** @description Whatever the writer attached. */
            metadata: {
                [key: string]: unknown;
            };
            /** @description What was said. */
            text: string;
            /**
             * Format: date-time
             * @description When it is to be forgotten.
             */
            expires?: string | null;
            /**
             * Format: date-time
             * @description When it was written.
             */
            recorded: string;
        };
        /** @description One page of a listing. */
        Page: {
            /** @description In the order written. */
            episodes: components["schemas"]["Episode"][];
            /**
             * Format: uint64
             * @description The cursor of the next page, if there is one.
             */
            next?: number | null;
        };
        /** @description One page of digests. */
        SessionPage: {
            /** @description The one that was last at work comes first. */
            sessions: components["schemas"]["SessionDigest"][];
            /** @description The cursor of the next page, if there is one. */
            next?: string | null;
        };
        /** @description What a session was asked and what it did, in its own words. No model writes it. */
        SessionDigest: {
            /** @description The session's name. */
            session: string;
            /** @description The project or person that it began under. */
            wing: string | null;
            /** @description The format that it was imported from, such as `claude-code`. */
            source: string | null;
            /**
             * Format: date-time
             * @description When its first task began.
             */
            started: string;
            /**
             * Format: date-time
             * @description When its last task ended.
             */
            ended: string;
            /** @description That of its first task. */
            request: components["schemas"]["Remark"] | null;
            /** @description That of its first task to edit a file, or else the first that there is. */
            outcome: components["schemas"]["Remark"] | null;
            /** @description The git branches that it was on, in order. */
            branches: string[];
            /** @description The files that it edited, the most edited first. */
            files: components["schemas"]["EditedFile"][];
            /** @description Its commits, in order. */
            commits: components["schemas"]["Commit"][];
            /** @description The errors that it fixed, in order. */
            fixes: components["schemas"]["Fix"][];
            /** @description What it left open. */
            open: components["schemas"]["LooseEnd"][];
            /** @description The things that it did, in order. There is at least one. */
            tasks: components["schemas"]["Task"][];
            /**
             * Format: uint
             * @description How many other tasks it had, which a query passed over and all the above leaves out.
             */
            otherTasks: number;
        };
        /** @description Words from one episode, shortened and on one line. */
        Remark: {
            /** @description At most 400 characters. */
            text: string;
            /** @description The episode that they are from. */
            episode: components["schemas"]["EpisodeId"];
        };
        /** @description A file that the agent changed. */
        EditedFile: {
            /** @description From the top of the project, if it is inside. */
            path: string;
            /**
             * Format: uint
             * @description How many calls changed it.
             */
            edits: number;
            /** @description The last of them. */
            episode: components["schemas"]["EpisodeId"];
        };
        /** @description A commit that the agent made. */
        Commit: {
            /** @description As git abbreviated it; null if git was told to be quiet. */
            hash: string | null;
            /** @description The first line of its message. */
            subject: string;
            /** @description The branch that it was made on. */
            branch: string | null;
            /** @description The episode that shows it. */
            episode: components["schemas"]["EpisodeId"];
        };
        /** @description A failure that was followed by its cause or remedy, and then by success. */
        Fix: {
            /** @description The telling line of what the failed call returned. */
            error: components["schemas"]["Remark"];
            /** @description What the agent said of its cause or its remedy. */
            remedy: components["schemas"]["Remark"];
        };
        /** @description Something that was unfinished when the session ended. It may have been finished since. */
        LooseEnd: {
            /** @description What sort of thing it is. */
            kind: components["schemas"]["LooseEndKind"];
            /** @description Its words, shortened and on one line. */
            text: string;
            /** @description The episode that they are from. */
            episode: components["schemas"]["EpisodeId"];
        };
        /** @description How something was left open. */
        LooseEndKind: "todo" | "failure" | "request" | "question";
        /** @description A request, with its follow-ups and what came of them. */
        Task: {
            /** @description The opening of the prompt, or the title of a pasted plan. */
            request: components["schemas"]["Remark"] | null;
            /** @description What the agent said that it did or found, without what was only true then. */
            outcome: components["schemas"]["Remark"] | null;
            /**
             * Format: date-time
             * @description When it was asked.
             */
            started: string;
            /**
             * Format: date-time
             * @description The time of its last episode.
             */
            ended: string;
            /** @description The git branches that it was on, in order. */
            branches: string[];
            /** @description The files that it edited, the most edited first. */
            files: components["schemas"]["EditedFile"][];
            /** @description Its commits, in order. */
            commits: components["schemas"]["Commit"][];
            /** @description The errors that it fixed, in order. */
            fixes: components["schemas"]["Fix"][];
        };
        WingList: {
            /** @description By name. */
            wings: components["schemas"]["Wing"][];
        };
        /** @description A project or person, and how much is filed under it. */
        Wing: {
            /** @description Its name, as its earliest episode spells it; none for the episodes that are in no wing. */
            name: string | null;
            /**
             * Format: uint
             * @description How many episodes it holds.
             */
            episodes: number;
            /** @description Its rooms, by name. */
            rooms: components["schemas"]["Room"][];
        };
        /** @description A topic within a wing. */
        Room: {
            /** @description Its name; none for the wing's episodes that are in no room. */
            name: string | null;
            /**
             * Format: uint
             * @description How many episodes it holds.
             */
            episodes: number;
        };
        FactList: {
            /** @description In the order in which they began or, for a path, from its start to its end. */
            facts: components["schemas"]["Fact"][];
        };
        /** @description A fact, with the facts and episodes that it refers to. */
        Explanation: {
            /** @description The fact. */
            fact: components["schemas"]["Fact"];
            /** @description The facts whose place it took. */
            replaced: components["schemas"]["Fact"][];
            /** @description The fact that took its place. */
            replacedBy: components["schemas"]["Fact"] | null;
            /** @description The episodes behind its evidence and its end. */
            episodes: components["schemas"]["Episode"][];
        };
        Aliases: {
            /** @description Each alias, and the entity that it stands for. */
            aliases: {
                [key: string]: string;
            };
        };
        /** @description An episode that is durably in the log. */
        Added: {
            /** @description Its id; that of the earlier episode, if its key was known. */
            id: components["schemas"]["EpisodeId"];
            /** @description Its key was known with all that was given, so nothing was written. */
            duplicate: boolean;
            /** @description Its key was known, and what was given has changed that episode. */
            updated: boolean;
            /**
             * Format: uint
             * @description How many secrets were replaced in it.
             */
            redacted: number;
        };
        AddedAll: {
            /** @description One for each episode, in order. */
            episodes: components["schemas"]["Added"][];
        };
        AddedMessages: {
            /** @description One for each message that was not skipped, in order. */
            episodes: components["schemas"]["Added"][];
            /**
             * Format: uint
             * @description How many were skipped.
             */
            skipped: number;
        };
        Relabelled: {
            /**
             * Format: uint
             * @description How many changed.
             */
            episodes: number;
        };
        /** @description What some episodes have taught. Each list is in the order in which its facts began. */
        Learned: {
            /** @description The facts that they were the first to assert. */
            new: components["schemas"]["Fact"][];
            /** @description Those that were known, and that they assert again. */
            confirmed: components["schemas"]["Fact"][];
            /** @description Those that they have ended or replaced. */
            ended: components["schemas"]["Fact"][];
        };
        /** @description What one call of [`Memory::consolidate`] did. Whatever another process read meanwhile is not counted. */
        Consolidated: {
            /**
             * Format: uint64
             * @description How many episodes were read.
             */
            episodes: number;
            /**
             * Format: uint
             * @description How many facts are new, including those that have already ended.
             */
            newFacts: number;
            /**
             * Format: uint
             * @description How many facts came to an end.
             */
            expired: number;
            /**
             * Format: uint64
             * @description How many of the extractor's proposals were refused.
             */
            rejected: number;
            /** @description The same, by the check that refused them. */
            rejections: {
                [key: string]: number;
            };
            /** @description How many clauses gave no fact, by the reason. [`UserMemory::read_for_facts`] shows an episode's. */
            passedOver: {
                [key: string]: number;
            };
            /**
             * Format: uint64
             * @description How many episodes the extractor failed on. They stay in the backlog.
             */
            failed: number;
            /** @description The last of those failures. */
            lastError: string | null;
            /** @description How many episodes in the backlog have been given up, now or earlier, by the reason, such as `refused`. */
            givenUp: {
                [key: string]: number;
            };
        };
        /** @description What was forgotten, or would be. */
        Forgotten: {
            /**
             * Format: uint
             * @description How many episodes, counting the passages of deleted files that the log still held.
             */
            episodes: number;
            /**
             * Format: uint
             * @description How many facts rested on nothing else.
             */
            facts: number;
            /** @description For a fact, the episodes that stay and hold its words. */
            stillIn?: components["schemas"]["EpisodeId"][] | null;
        };
        Status: {
            /** @description Whom the request acts for. */
            user: components["schemas"]["UserId"];
            /**
             * Format: uint
             * @description How many episodes that user has.
             */
            episodes: number;
            /**
             * Format: uint
             * @description How many of that user's facts hold now.
             */
            facts: number;
            /**
             * Format: uint64
             * @description How much the user stores, as the limit on that counts it.
             */
            bytes: number;
            /** @description The server's version. */
            version: string;
            /** @description The model behind search by meaning. */
            embeddingModel: string;
            /**
             * Format: uint
             * @description How many episodes, of all users, cannot yet be found by meaning.
             */
            pendingEmbeddings: number;
            consolidation: components["schemas"]["Consolidation"];
            projections: components["schemas"]["Projection"][];
        };
        /** @description How far the episodes of all users have been read for facts. */
        Consolidation: {
            /**
             * Format: uint
             * @description How many episodes wait to be read.
             */
            backlog: number;
            /** @description How many of those have been given up, by the reason, such as `refused`. */
            givenUp: {
                [key: string]: number;
            };
            /**
             * Format: double
             * @description How fast they were read.
             */
            episodesPerSecond: number | null;
            /** @description What each chat model has spent on them, failed calls included. */
            tokensSpent: {
                [key: string]: components["schemas"]["TokensSpent"];
            };
            /**
             * Format: uint64
             * @description How many attempts to read one have failed.
             */
            failures: number;
            /**
             * Format: date-time
             * @description When the last did. Its cause may quote anyone's episode, so only `annals status` shows that.
             */
            lastErrorTime: string | null;
        };
        /** @description How many tokens a model took and gave, by its server's count. */
        TokensSpent: {
            /** Format: uint64 */
            input: number;
            /** Format: uint64 */
            output: number;
        };
        /** @description An index. Readers apply the latest events in memory, so its lag hides nothing. */
        Projection: {
            name: string;
            /**
             * Format: uint64
             * @description How many events have come since its files were last written.
             */
            lag: number;
        };
        TokenList: {
            /** @description The oldest first. */
            tokens: components["schemas"]["Grant"][];
        };
        /** @description All that is kept of a token, besides its hash. */
        Grant: {
            /** @description The start of its hash. */
            id: string;
            /** @description Whom it acts for; none for a service token. */
            user: components["schemas"]["UserId"] | null;
            /** @description What it is for. */
            name: string | null;
            /**
             * Format: date-time
             * @description When it was made.
             */
            created: string;
            /**
             * Format: date-time
             * @description The first moment at which it is no good.
             */
            expires: string | null;
            /**
             * @description Whether it acts for any user.
             * @default false
             */
            service: boolean;
            /**
             * @description Whether it may change nothing.
             * @default false
             */
            readOnly: boolean;
        };
        /** @description A new token. */
        CreatedToken: {
            /** @description The token itself, which cannot be had again. */
            token: string;
            /** @description The start of its hash. */
            id: string;
            /** @description Whom it acts for; none for a service token. */
            user: components["schemas"]["UserId"] | null;
            /** @description What it is for. */
            name: string | null;
            /**
             * Format: date-time
             * @description When it was made.
             */
            created: string;
            /**
             * Format: date-time
             * @description The first moment at which it is no good.
             */
            expires: string | null;
            /**
             * @description Whether it acts for any user.
             * @default false
             */
            service: boolean;
            /**
             * @description Whether it may change nothing.
             * @default false
             */
            readOnly: boolean;
        };
        /** @description The server is doing its work. */
        Health: {
            /**
             * @description While it is `indexing`, a search first waits for the indexes to catch up with the log. While it is
             *     `forgetting`, what was forgotten is hidden but still in some files.
             * @enum {string}
             */
            status: "ok" | "indexing" | "forgetting";
        };
        /** @description Some part of the server is not doing its work. */
        Unhealthy: {
            /** @constant */
            status: "failing";
            /** @description What is wrong, by part: `log`, `reads`, `writes`, `forgetting` or `workers`. */
            failing: {
                [key: string]: string;
            };
            /** @description The cause, for people. */
            error: string;
            /**
             * @description The kind of failure, for programs.
             * @enum {string}
             */
            code: "invalid" | "unauthorized" | "forbidden" | "quota_exceeded" | "not_found" | "method_not_allowed" | "timeout" | "too_large" | "rate_limited" | "internal" | "overloaded" | "unavailable";
            /** @description What to do next, where that is known. */
            hint: string | null;
        };
        /** @description Why a request failed. */
        Error: {
            /** @description The cause, for people. */
            error: string;
            /**
             * @description The kind of failure, for programs.
             * @enum {string}
             */
            code: "invalid" | "unauthorized" | "forbidden" | "quota_exceeded" | "not_found" | "method_not_allowed" | "timeout" | "too_large" | "rate_limited" | "internal" | "overloaded" | "unavailable";
            /** @description What to do next, where that is known. */
            hint: string | null;
        };
    };
    responses: {
        /** @description The request is malformed, a value in it is refused, or its token is a service's and it names no user */
        Error400: {
            headers: {
                [name: string]: unknown;
            };
            content: {
                "application/json": components["schemas"]["Error"];
            };
        };
        /** @description The token is missing, unknown, revoked or expired */
        Error401: {
            headers: {
                [name: string]: unknown;
            };
            content: {
                "application/json": components["schemas"]["Error"];
            };
        };
        /** @description The token does not allow it, the user has no room left, or it comes by another host name or from another site */
        Error403: {
            headers: {
                [name: string]: unknown;
            };
            content: {
                "application/json": components["schemas"]["Error"];
            };
        };
        /** @description The user has no such episode, fact, alias, path or token */
        Error404: {
            headers: {
                [name: string]: unknown;
            };
            content: {
                "application/json": components["schemas"]["Error"];
            };
        };
        /** @description The body came too slowly */
        Error408: {
            headers: {
                [name: string]: unknown;
            };
            content: {
                "application/json": components["schemas"]["Error"];
            };
        };
        /** @description The body is too large */
        Error413: {
            headers: {
                [name: string]: unknown;
            };
            content: {
                "application/json": components["schemas"]["Error"];
            };
        };
        /** @description The user is over a limit on requests; Retry-After says how long to wait */
        Error429: {
            headers: {
                [name: string]: unknown;
            };
            content: {
                "application/json": components["schemas"]["Error"];
            };
        };
        /** @description The store failed */
        Error500: {
            headers: {
                [name: string]: unknown;
            };
            content: {
                "application/json": components["schemas"]["Error"];
            };
        };
        /** @description The server is overloaded, or a model or backend cannot be reached */
        Error503: {
            headers: {
                [name: string]: unknown;
            };
            content: {
                "application/json": components["schemas"]["Error"];
            };
        };
    };
    parameters: {
        /** @description The user's name, in UTF-8. A service token needs it; with any other, it must be the token's user */
        User: string;
    };
    requestBodies: never;
    headers: never;
    pathItems: never;
}
export type SearchRequest = components['schemas']['SearchRequest'];
export type ContextRequest = components['schemas']['ContextRequest'];
export type EpisodeRequest = components['schemas']['EpisodeRequest'];
export type HistoryRequest = components['schemas']['HistoryRequest'];
export type LogRequest = components['schemas']['LogRequest'];
export type SessionsRequest = components['schemas']['SessionsRequest'];
export type WingsRequest = components['schemas']['WingsRequest'];
export type FactsRequest = components['schemas']['FactsRequest'];
export type WhyRequest = components['schemas']['WhyRequest'];
export type GraphRequest = components['schemas']['GraphRequest'];
export type AliasListRequest = components['schemas']['AliasListRequest'];
export type AddRequest = components['schemas']['AddRequest'];
export type AddAllRequest = components['schemas']['AddAllRequest'];
export type AddMessagesRequest = components['schemas']['AddMessagesRequest'];
export type UpdateRequest = components['schemas']['UpdateRequest'];
export type FactAddRequest = components['schemas']['FactAddRequest'];
export type FactSayRequest = components['schemas']['FactSayRequest'];
export type FactCorrectRequest = components['schemas']['FactCorrectRequest'];
export type FactEndRequest = components['schemas']['FactEndRequest'];
export type FactRetractRequest = components['schemas']['FactRetractRequest'];
export type FactPinRequest = components['schemas']['FactPinRequest'];
export type FactUnpinRequest = components['schemas']['FactUnpinRequest'];
export type AliasAddRequest = components['schemas']['AliasAddRequest'];
export type AliasRemoveRequest = components['schemas']['AliasRemoveRequest'];
export type RelabelRequest = components['schemas']['RelabelRequest'];
export type LearnRequest = components['schemas']['LearnRequest'];
export type ConsolidateRequest = components['schemas']['ConsolidateRequest'];
export type ForgetRequest = components['schemas']['ForgetRequest'];
export type StatusRequest = components['schemas']['StatusRequest'];
export type ExportRequest = components['schemas']['ExportRequest'];
export type TokenListRequest = components['schemas']['TokenListRequest'];
export type TokenCreateRequest = components['schemas']['TokenCreateRequest'];
export type TokenRevokeRequest = components['schemas']['TokenRevokeRequest'];
export type Results = components['schemas']['Results'];
export type Hit = components['schemas']['Hit'];
export type EpisodeId = components['schemas']['EpisodeId'];
export type UserId = components['schemas']['UserId'];
export type Role = components['schemas']['Role'];
export type Contribution = components['schemas']['Contribution'];
export type Piece = components['schemas']['Piece'];
export type Context = components['schemas']['Context'];
export type Excerpt = components['schemas']['Excerpt'];
export type Fact = components['schemas']['Fact'];
export type FactId = components['schemas']['FactId'];
export type FactKind = components['schemas']['FactKind'];
export type Evidence = components['schemas']['Evidence'];
export type Origin = components['schemas']['Origin'];
export type Ending = components['schemas']['Ending'];
export type Episode = components['schemas']['Episode'];
export type History = components['schemas']['History'];
export type Version = components['schemas']['Version'];
export type Page = components['schemas']['Page'];
export type SessionPage = components['schemas']['SessionPage'];
export type SessionDigest = components['schemas']['SessionDigest'];
export type Remark = components['schemas']['Remark'];
export type EditedFile = components['schemas']['EditedFile'];
export type Commit = components['schemas']['Commit'];
export type Fix = components['schemas']['Fix'];
export type LooseEnd = components['schemas']['LooseEnd'];
export type LooseEndKind = components['schemas']['LooseEndKind'];
export type Task = components['schemas']['Task'];
export type WingList = components['schemas']['WingList'];
export type Wing = components['schemas']['Wing'];
export type Room = components['schemas']['Room'];
export type FactList = components['schemas']['FactList'];
export type Explanation = components['schemas']['Explanation'];
export type Aliases = components['schemas']['Aliases'];
export type Added = components['schemas']['Added'];
export type AddedAll = components['schemas']['AddedAll'];
export type AddedMessages = components['schemas']['AddedMessages'];
export type Relabelled = components['schemas']['Relabelled'];
export type Learned = components['schemas']['Learned'];
export type Consolidated = components['schemas']['Consolidated'];
export type Forgotten = components['schemas']['Forgotten'];
export type Status = components['schemas']['Status'];
export type Consolidation = components['schemas']['Consolidation'];
export type TokensSpent = components['schemas']['TokensSpent'];
export type Projection = components['schemas']['Projection'];
export type TokenList = components['schemas']['TokenList'];
export type Grant = components['schemas']['Grant'];
export type CreatedToken = components['schemas']['CreatedToken'];
export type Health = components['schemas']['Health'];
export type Unhealthy = components['schemas']['Unhealthy'];
export type Error = components['schemas']['Error'];
export type ResponseError400 = components['responses']['Error400'];
export type ResponseError401 = components['responses']['Error401'];
export type ResponseError403 = components['responses']['Error403'];
export type ResponseError404 = components['responses']['Error404'];
export type ResponseError408 = components['responses']['Error408'];
export type ResponseError413 = components['responses']['Error413'];
export type ResponseError429 = components['responses']['Error429'];
export type ResponseError500 = components['responses']['Error500'];
export type ResponseError503 = components['responses']['Error503'];
export type ParameterUser = components['parameters']['User'];
export type $defs = Record<string, never>;
export interface operations {
    search: {
        parameters: {
            query?: never;
            header?: {
                /** @description The user's name, in UTF-8. A service token needs it; with any other, it must be the token's user */
                "Annals-User"?: components["parameters"]["User"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["SearchRequest"];
            };
        };
        responses: {
            /** @description Done */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Results"];
                };
            };
        };
    };
    context: {
        parameters: {
            query?: never;
            header?: {
                /** @description The user's name, in UTF-8. A service token needs it; with any other, it must be the token's user */
                "Annals-User"?: components["parameters"]["User"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["ContextRequest"];
            };
        };
        responses: {
            /** @description Done */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Context"];
                };
            };
        };
    };
    episode: {
        parameters: {
            query?: never;
            header?: {
                /** @description The user's name, in UTF-8. A service token needs it; with any other, it must be the token's user */
                "Annals-User"?: components["parameters"]["User"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["EpisodeRequest"];
            };
        };
        responses: {
            /** @description Done */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Episode"];
                };
            };
        };
    };
    history: {
        parameters: {
            query?: never;
            header?: {
                /** @description The user's name, in UTF-8. A service token needs it; with any other, it must be the token's user */
                "Annals-User"?: components["parameters"]["User"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["HistoryRequest"];
            };
        };
        responses: {
            /** @description Done */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["History"];
                };
            };
        };
    };
    log: {
        parameters: {
            query?: never;
            header?: {
                /** @description The user's name, in UTF-8. A service token needs it; with any other, it must be the token's user */
                "Annals-User"?: components["parameters"]["User"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["LogRequest"];
            };
        };
        responses: {
            /** @description Done */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page"];
                };
            };
        };
    };
    sessions: {
        parameters: {
            query?: never;
            header?: {
                /** @description The user's name, in UTF-8. A service token needs it; with any other, it must be the token's user */
                "Annals-User"?: components["parameters"]["User"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["SessionsRequest"];
            };
        };
        responses: {
            /** @description Done */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SessionPage"];
                };
            };
        };
    };
    wings: {
        parameters: {
            query?: never;
            header?: {
                /** @description The user's name, in UTF-8. A service token needs it; with any other, it must be the token's user */
                "Annals-User"?: components["parameters"]["User"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["WingsRequest"];
            };
        };
        responses: {
            /** @description Done */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["WingList"];
                };
            };
        };
    };
    facts: {
        parameters: {
            query?: never;
            header?: {
                /** @description The user's name, in UTF-8. A service token needs it; with any other, it must be the token's user */
                "Annals-User"?: components["parameters"]["User"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["FactsRequest"];
            };
        };
        responses: {
            /** @description Done */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["FactList"];
                };
            };
        };
    };
    why: {
        parameters: {
            query?: never;
            header?: {
                /** @description The user's name, in UTF-8. A service token needs it; with any other, it must be the token's user */
                "Annals-User"?: components["parameters"]["User"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["WhyRequest"];
            };
        };
        responses: {
            /** @description Done */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Explanation"];
                };
            };
        };
    };
    graph: {
        parameters: {
            query?: never;
            header?: {
                /** @description The user's name, in UTF-8. A service token needs it; with any other, it must be the token's user */
                "Annals-User"?: components["parameters"]["User"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["GraphRequest"];
            };
        };
        responses: {
            /** @description Done */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["FactList"];
                };
            };
        };
    };
    alias_list: {
        parameters: {
            query?: never;
            header?: {
                /** @description The user's name, in UTF-8. A service token needs it; with any other, it must be the token's user */
                "Annals-User"?: components["parameters"]["User"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["AliasListRequest"];
            };
        };
        responses: {
            /** @description Done */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Aliases"];
                };
            };
        };
    };
    add: {
        parameters: {
            query?: never;
            header?: {
                /** @description The user's name, in UTF-8. A service token needs it; with any other, it must be the token's user */
                "Annals-User"?: components["parameters"]["User"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["AddRequest"];
            };
        };
        responses: {
            /** @description Done */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Added"];
                };
            };
        };
    };
    add_all: {
        parameters: {
            query?: never;
            header?: {
                /** @description The user's name, in UTF-8. A service token needs it; with any other, it must be the token's user */
                "Annals-User"?: components["parameters"]["User"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["AddAllRequest"];
            };
        };
        responses: {
            /** @description Done */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["AddedAll"];
                };
            };
        };
    };
    add_messages: {
        parameters: {
            query?: never;
            header?: {
                /** @description The user's name, in UTF-8. A service token needs it; with any other, it must be the token's user */
                "Annals-User"?: components["parameters"]["User"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["AddMessagesRequest"];
            };
        };
        responses: {
            /** @description Done */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["AddedMessages"];
                };
            };
        };
    };
    update: {
        parameters: {
            query?: never;
            header?: {
                /** @description The user's name, in UTF-8. A service token needs it; with any other, it must be the token's user */
                "Annals-User"?: components["parameters"]["User"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["UpdateRequest"];
            };
        };
        responses: {
            /** @description Done */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Episode"];
                };
            };
        };
    };
    fact_add: {
        parameters: {
            query?: never;
            header?: {
                /** @description The user's name, in UTF-8. A service token needs it; with any other, it must be the token's user */
                "Annals-User"?: components["parameters"]["User"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["FactAddRequest"];
            };
        };
        responses: {
            /** @description Done */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Fact"];
                };
            };
        };
    };
    fact_say: {
        parameters: {
            query?: never;
            header?: {
                /** @description The user's name, in UTF-8. A service token needs it; with any other, it must be the token's user */
                "Annals-User"?: components["parameters"]["User"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["FactSayRequest"];
            };
        };
        responses: {
            /** @description Done */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Fact"];
                };
            };
        };
    };
    fact_correct: {
        parameters: {
            query?: never;
            header?: {
                /** @description The user's name, in UTF-8. A service token needs it; with any other, it must be the token's user */
                "Annals-User"?: components["parameters"]["User"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["FactCorrectRequest"];
            };
        };
        responses: {
            /** @description Done */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Fact"];
                };
            };
        };
    };
    fact_end: {
        parameters: {
            query?: never;
            header?: {
                /** @description The user's name, in UTF-8. A service token needs it; with any other, it must be the token's user */
                "Annals-User"?: components["parameters"]["User"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["FactEndRequest"];
            };
        };
        responses: {
            /** @description Done */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Fact"];
                };
            };
        };
    };
    fact_retract: {
        parameters: {
            query?: never;
            header?: {
                /** @description The user's name, in UTF-8. A service token needs it; with any other, it must be the token's user */
                "Annals-User"?: components["parameters"]["User"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["FactRetractRequest"];
            };
        };
        responses: {
            /** @description Done */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Fact"];
                };
            };
        };
    };
    fact_pin: {
        parameters: {
            query?: never;
            header?: {
                /** @description The user's name, in UTF-8. A service token needs it; with any other, it must be the token's user */
                "Annals-User"?: components["parameters"]["User"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["FactPinRequest"];
            };
        };
        responses: {
            /** @description Done */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Fact"];
                };
            };
        };
    };
    fact_unpin: {
        parameters: {
            query?: never;
            header?: {
                /** @description The user's name, in UTF-8. A service token needs it; with any other, it must be the token's user */
                "Annals-User"?: components["parameters"]["User"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["FactUnpinRequest"];
            };
        };
        responses: {
            /** @description Done */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Fact"];
                };
            };
        };
    };
    alias_add: {
        parameters: {
            query?: never;
            header?: {
                /** @description The user's name, in UTF-8. A service token needs it; with any other, it must be the token's user */
                "Annals-User"?: components["parameters"]["User"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["AliasAddRequest"];
            };
        };
        responses: {
            /** @description Done */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Aliases"];
                };
            };
        };
    };
    alias_remove: {
        parameters: {
            query?: never;
            header?: {
                /** @description The user's name, in UTF-8. A service token needs it; with any other, it must be the token's user */
                "Annals-User"?: components["parameters"]["User"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["AliasRemoveRequest"];
            };
        };
        responses: {
            /** @description Done */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Aliases"];
                };
            };
        };
    };
    relabel: {
        parameters: {
            query?: never;
            header?: {
                /** @description The user's name, in UTF-8. A service token needs it; with any other, it must be the token's user */
                "Annals-User"?: components["parameters"]["User"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["RelabelRequest"];
            };
        };
        responses: {
            /** @description Done */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Relabelled"];
                };
            };
        };
    };
    learn: {
        parameters: {
            query?: never;
            header?: {
                /** @description The user's name, in UTF-8. A service token needs it; with any other, it must be the token's user */
                "Annals-User"?: components["parameters"]["User"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["LearnRequest"];
            };
        };
        responses: {
            /** @description Done */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Learned"];
                };
            };
        };
    };
    consolidate: {
        parameters: {
            query?: never;
            header?: {
                /** @description The user's name, in UTF-8. A service token needs it; with any other, it must be the token's user */
                "Annals-User"?: components["parameters"]["User"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["ConsolidateRequest"];
            };
        };
        responses: {
            /** @description Done */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Consolidated"];
                };
            };
        };
    };
    forget: {
        parameters: {
            query?: never;
            header?: {
                /** @description The user's name, in UTF-8. A service token needs it; with any other, it must be the token's user */
                "Annals-User"?: components["parameters"]["User"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["ForgetRequest"];
            };
        };
        responses: {
            /** @description Done */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Forgotten"];
                };
            };
        };
    };
    status: {
        parameters: {
            query?: never;
            header?: {
                /** @description The user's name, in UTF-8. A service token needs it; with any other, it must be the token's user */
                "Annals-User"?: components["parameters"]["User"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["StatusRequest"];
            };
        };
        responses: {
            /** @description Done */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Status"];
                };
            };
        };
    };
    export: {
        parameters: {
            query?: never;
            header?: {
                /** @description The user's name, in UTF-8. A service token needs it; with any other, it must be the token's user */
                "Annals-User"?: components["parameters"]["User"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["ExportRequest"];
            };
        };
        responses: {
            /** @description Done */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/x-ndjson": unknown;
                };
            };
        };
    };
    token_list: {
        parameters: {
            query?: never;
            header?: {
                /** @description The user's name, in UTF-8. A service token needs it; with any other, it must be the token's user */
                "Annals-User"?: components["parameters"]["User"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["TokenListRequest"];
            };
        };
        responses: {
            /** @description Done */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["TokenList"];
                };
            };
        };
    };
    token_create: {
        parameters: {
            query?: never;
            header?: {
                /** @description The user's name, in UTF-8. A service token needs it; with any other, it must be the token's user */
                "Annals-User"?: components["parameters"]["User"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["TokenCreateRequest"];
            };
        };
        responses: {
            /** @description Done */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["CreatedToken"];
                };
            };
        };
    };
    token_revoke: {
        parameters: {
            query?: never;
            header?: {
                /** @description The user's name, in UTF-8. A service token needs it; with any other, it must be the token's user */
                "Annals-User"?: components["parameters"]["User"];
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["TokenRevokeRequest"];
            };
        };
        responses: {
            /** @description Done */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Grant"];
                };
            };
        };
    };
    health: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Yes */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Health"];
                };
            };
        };
    };
    health_of_reads: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Yes */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Health"];
                };
            };
        };
    };
}
